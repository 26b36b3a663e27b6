"""Topics with a sentence-embedding model, beside BERTopic and average linkage on that model.

It needs `pip install 'peakflow[embeddings]' bertopic`, and downloads the model.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from benchmarks.markdown import table as markdown
from peakflow import TitleTopics
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.vectors.sentence_embedding import load_model

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Each set's titles. The model takes about 12 ms for one, on one core.
SETS = {"thucnews_457": 457, "news_2014_03": 1000, "googlenews": 1000}

Method = Callable[[list[str], np.ndarray, int], np.ndarray]


def bertopic(texts: list[str], embeddings: np.ndarray, _: int) -> np.ndarray:
    """BERTopic's defaults with a seed. Its outliers join the nearest topic."""
    from bertopic import BERTopic
    from umap import UMAP

    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0, metric="cosine", random_state=0)
    peer = BERTopic(language="multilingual", embedding_model=load_model(MODEL), umap_model=reducer)
    labels, _ = peer.fit_transform(texts, embeddings)
    if -1 in labels and max(labels) >= 0:
        labels = peer.reduce_outliers(texts, labels, strategy="embeddings", embeddings=embeddings)
    return np.array(labels)


def average_linkage(_: list[str], embeddings: np.ndarray, k: int) -> np.ndarray:
    return AgglomerativeClustering(k, metric="cosine", linkage="average").fit_predict(embeddings)


def kmeans(_: list[str], embeddings: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, n_init=3, random_state=0).fit_predict(normalize(embeddings))


def peakflow(k_is_given: bool, model: str | None) -> Method:
    return lambda texts, _, k: TitleTopics(
        k if k_is_given else None, embedding_model=model
    ).fit_predict(texts)


METHODS: dict[str, Method] = {
    "embeddings + average linkage": average_linkage,
    "embeddings + KMeans": kmeans,
    "BERTopic, k chosen": bertopic,
    "peakflow": peakflow(True, None),
    "peakflow, k chosen": peakflow(False, None),
    "**peakflow with embeddings**": peakflow(True, MODEL),
    "**peakflow with embeddings, k chosen**": peakflow(False, MODEL),
}


def measure(data: Path) -> str:
    columns = []
    for name, size in SETS.items():
        table = pd.read_csv(data / "titles" / f"{name}.csv", keep_default_na=False)
        table = table.sample(size, random_state=0)
        texts = list(map(plain_text, table.title))
        embeddings, cells = load_model(MODEL).encode(texts), []
        for method_name, method in METHODS.items():
            labels = method(texts, embeddings, table.label.nunique())
            score = f"{normalized_mutual_info_score(table.label, labels):.3f}"
            cells.append(f"{score} (k = {labels.max() + 1})" if "chosen" in method_name else score)
        columns.append(cells)
    header = ["Method", *(f"{name}, {size:,}" for name, size in SETS.items())]
    return markdown(header, zip(METHODS, *columns, strict=True))

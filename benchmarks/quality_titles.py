"""Topic quality on labelled titles, beside two scikit-learn recipes.

python -m benchmarks.quality_titles [--data ../shared/data] [--embedding-model NAME]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from peakflow import TitleTopics
from peakflow.kernels.titles import distinct
from peakflow.kernels.titles.dictionary import Dictionary
from peakflow.kernels.titles.text import normalize
from peakflow.kernels.titles.words import segment

Method = Callable[[pd.Series, int], np.ndarray]

SMALL_TOPIC_SHARE = 0.005


def tfidf_kmeans(titles: pd.Series, k: int, dimensions: int | None = None) -> np.ndarray:
    """The peers get peakflow's words and stop words, and ten starts."""
    steps = [TfidfVectorizer(analyzer=str.split, min_df=2, sublinear_tf=True)]
    if dimensions:
        steps += [TruncatedSVD(dimensions, random_state=0), Normalizer()]
    pipeline = make_pipeline(*steps, KMeans(k, n_init=10, random_state=0))
    return pipeline.fit_predict(segment(map(normalize, titles), Dictionary()))


def methods(embedding_model: str | None) -> dict[str, Method]:
    chosen: dict[str, Method] = {
        "TF-IDF + KMeans": tfidf_kmeans,
        "TF-IDF + SVD + KMeans": lambda titles, k: tfidf_kmeans(titles, k, max(100, k)),
        "peakflow, `similarity=terms`": lambda titles, k: fit(titles, k, similarity="terms"),
        "**peakflow**": fit,
        "**peakflow, k chosen**": lambda titles, k: fit(titles, None),
        "peakflow, sample capped at half the titles": fit_on_half,
    }
    if embedding_model:
        chosen["peakflow, with embeddings"] = lambda titles, k: fit(
            titles, k, embedding_model=embedding_model
        )
    return chosen


def fit(titles: pd.Series, k: int | None, **settings: str) -> np.ndarray:
    return TitleTopics(k).set_params(**settings).fit_predict(titles)


def fit_on_half(titles: pd.Series, k: int | None) -> np.ndarray:
    """These sets are smaller than the real cap, so it is lowered for them."""
    with patch.object(distinct, "SAMPLE_CAP", len(titles) // 2):
        return fit(titles, k)


def nmi_cell(name: str, method: Method, table: pd.DataFrame) -> str:
    labels = method(table.title, table.label.nunique())
    score = f"{normalized_mutual_info_score(table.label, labels):.3f}"
    return f"{score} (k = {labels.max() + 1})" if "chosen" in name else score


def small_topic_cell(table: pd.DataFrame, donor: pd.DataFrame) -> str:
    """Add a few titles of another set's largest class, and give the F1 of their best topic."""
    count = round(SMALL_TOPIC_SHARE * len(table))
    added = donor.title[donor.label == donor.label.mode()[0]][:count]
    labels = fit_on_half(pd.concat([added, table.title]), None)
    found = np.bincount(labels[:count] + 1, minlength=labels.max() + 2)[1:]
    return f"{(2 * found / (count + np.bincount(labels + 1)[1:])).max():.2f}"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def measure(data: Path, embedding_model: str | None = None) -> str:
    """Markdown tables of the scores on every `titles/*.csv` under `data`."""
    files = sorted((data / "titles").glob("*.csv"))
    if not files:
        raise SystemExit(f"{data / 'titles'} holds no CSV files. Name their parent with --data.")
    tables = {file.stem: pd.read_csv(file, keep_default_na=False) for file in files}
    scores = [
        [name, *(nmi_cell(name, method, table) for table in tables.values())]
        for name, method in methods(embedding_model).items()
    ]
    large = [name for name, table in tables.items() if len(table) >= 5000]
    small_topics = [
        [name, donor, small_topic_cell(tables[name], tables[donor])]
        for name, donor in zip(large, large[1:] + large[:1], strict=True)
    ]
    return "\n\n".join(
        [
            "Normalised mutual information, with k given unless it says otherwise. "
            "Titles without a topic count as one more cluster.",
            markdown(["Method", *tables], scores),
            f"A foreign topic of {SMALL_TOPIC_SHARE:.1%} of the rows, with k chosen and the sample "
            "capped at half the titles.",
            markdown(["Titles", "Topic taken from", "F1"], small_topics),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--embedding-model")
    arguments = parser.parse_args()
    print(measure(arguments.data, arguments.embedding_model))

"""Topic quality on labelled titles, beside two scikit-learn recipes."""

from collections.abc import Callable
from datetime import date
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

from benchmarks.markdown import table as markdown
from peakflow import TitleTopics
from peakflow.samples.newsroom import labelled_titles
from peakflow.titles.algorithm.text import distinct
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.normalization import normalize
from peakflow.titles.algorithm.text.segmentation import segment

Method = Callable[[pd.Series, int], np.ndarray]

SETS = (
    *("googlenews", "news_2014_03", "stackoverflow", "thucnews_10k", "thucnews_457"),
    *("nlpcc2017", "agnews"),  # the topics were not tuned on these
)
SMALL_TOPIC_SHARE = 0.005
WORDNET = Path("/usr/share/wordnet")  # from Debian's wordnet-base

_VOLCANO_WORDS = "火山 喷发 岩浆 熔岩 火山灰 地壳 震源 海啸 板块 硫磺 温泉 冰川 陨石 峡谷"


def tfidf_kmeans(titles: pd.Series, k: int, dimensions: int | None = None) -> np.ndarray:
    """The peers get peakflow's words and stop words, and ten starts."""
    steps = [TfidfVectorizer(analyzer=str.split, min_df=2, sublinear_tf=True)]
    if dimensions:
        steps += [TruncatedSVD(dimensions, random_state=0), Normalizer()]
    pipeline = make_pipeline(*steps, KMeans(k, n_init=10, random_state=0))
    return pipeline.fit_predict(segment(map(normalize, titles), Dictionary()))


def methods() -> dict[str, Method]:
    return {
        "TF-IDF + KMeans": tfidf_kmeans,
        "TF-IDF + SVD + KMeans": lambda titles, k: tfidf_kmeans(titles, k, max(100, k)),
        "peakflow, `similarity=terms`": lambda titles, k: fit(titles, k, similarity="terms"),
        "**peakflow**": fit,
        "**peakflow, k chosen**": lambda titles, k: fit(titles, None),
        "peakflow, sample capped at half the titles": fit_on_half,
    }


def fit(titles: pd.Series, k: int | None, **settings: str) -> np.ndarray:
    return TitleTopics(k).set_params(**settings).fit_predict(titles)


def fit_on_half(titles: pd.Series, k: int | None) -> np.ndarray:
    """These sets are smaller than the real cap, so it is lowered for them."""
    with patch.object(distinct, "SAMPLE_CAP", len(titles) // 2):
        return fit(titles, k)


def nmi(table: pd.DataFrame, labels: np.ndarray) -> str:
    return f"{normalized_mutual_info_score(table.label, labels):.3f}"


def nmi_cell(name: str, method: Method, table: pd.DataFrame) -> str:
    labels = method(table.title, table.label.nunique())
    score = nmi(table, labels)
    return f"{score} (k = {labels.max() + 1})" if "chosen" in name else score


def glosses() -> pd.DataFrame:
    """WordNet's definitions of nouns and verbs, labelled by their lexicographer's file."""
    files = (WORDNET / f"data.{part}" for part in ("noun", "verb"))
    entries = [line for file in files for line in file.read_text().splitlines() if line[0] != " "]
    rows = [(line.split(" | ")[1].split('; "')[0], line.split()[1]) for line in entries]
    return pd.DataFrame(rows, columns=["title", "label"])


def large_tables() -> dict[str, pd.DataFrame]:
    news = labelled_titles(100_000, 7, date(2026, 1, 1)).to_pandas()
    tables = {"generated headlines": news.rename(columns={"section": "label"})}
    return tables | ({"WordNet's definitions": glosses()} if WORDNET.exists() else {})


def cap_row(name: str, table: pd.DataFrame) -> list[str]:
    k = table.label.nunique()
    capped = nmi(table, fit(table.title, k))
    with patch.object(distinct, "SAMPLE_CAP", len(table)):
        uncapped = nmi(table, fit(table.title, k))
    found = [small_topic_cell(table, each) for each in (k + 1, None)]
    return [f"{len(table):,} {name}", capped, uncapped, *found]


def small_topic_cell(table: pd.DataFrame, k: int | None) -> str:
    """Add a few made-up headlines about volcanoes, and give the F1 of their best topic."""
    count, random = round(SMALL_TOPIC_SHARE * len(table)), np.random.default_rng(0)
    added = ["".join(random.permutation(_VOLCANO_WORDS.split())[:5]) for _ in range(count)]
    labels = fit(pd.Series([*added, *table.title]), k)
    found = np.bincount(labels[:count] + 1, minlength=labels.max() + 2)[1:]
    return f"{(2 * found / (count + np.bincount(labels + 1)[1:])).max():.2f}"


def measure(data: Path) -> str:
    """A Markdown table of the scores on the labelled sets."""
    tables = {
        name: pd.read_csv(data / f"titles/{name}.csv", keep_default_na=False) for name in SETS
    }
    scores = [
        [name, *(nmi_cell(name, method, table) for table in tables.values())]
        for name, method in methods().items()
    ]
    return markdown(["Method", *tables], scores)


def above_the_cap(_: Path) -> str:
    header = ["Above the cap", f"Sample of {distinct.SAMPLE_CAP:,}", "Uncapped"]
    header += [f"Topic of {SMALL_TOPIC_SHARE:.1%}: F1, k given", "F1, k chosen"]
    large = [cap_row(name, table) for name, table in large_tables().items()]
    return markdown(header, large)

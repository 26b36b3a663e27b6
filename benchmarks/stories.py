"""Story quality: on labelled feeds beside two peers, and on feeds that come a day at a time."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.markdown import table as markdown
from peakflow import TitleTopics
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.vectors.sentence_embedding import load_model

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LABELLED = ("news_2014_03", "googlenews")
UNLABELLED = ("abc_2003_03", "weibo_2025_03", "weibo_2023_08")
# The defaults were tuned on other draws of the thin feeds than these.
DRAWS = range(101, 107)
# Labels by pattern. The defaults were tuned on the first three.
EVENTS = (
    *("核污|排海|福岛|核废", "普里戈任|瓦格纳", "特朗普"),
    *("孤注一掷", "七夕", "长相思", "张伟丽", "好声音", "封神", "金砖", "披荆斩棘"),
)
# The mean cosines at which a peer's tree is cut. It is given the best one for all feeds together.
_TFIDF_CUTS, _EMBEDDING_CUTS = (0.02, 0.03, 0.05, 0.07, 0.1), (0.25, 0.3, 0.35, 0.4, 0.45, 0.5)

_K = 1  # the stories do not depend on the topics, and one topic is quickest to fit

Feeds = dict[str, list[pd.DataFrame]]


def b_cubed_f1(truth: pd.Series, labels: np.ndarray) -> float:
    """A title with a negative label is a cluster by itself."""
    found = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    titles = pd.DataFrame({"truth": truth.to_numpy(), "found": found})
    both, true, own = (
        titles.groupby(by).truth.transform("size") for by in (["truth", "found"], "truth", "found")
    )
    precision, recall = (both / own).mean(), (both / true).mean()
    return float(2 * precision * recall / (precision + recall))


def thin(feed: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Keep five titles of every other story and one of the rest, so that one-offs count."""
    feed = feed.sample(frac=1, random_state=seed)
    is_kept = (pd.factorize(feed.label, sort=True)[0] + seed) % 2 == 0
    return feed[feed.groupby("label").cumcount() < np.where(is_kept, 5, 1)]


def labelled(data: Path) -> str:
    feeds: Feeds = {}
    for name in LABELLED:
        feed = _read(data, name)
        feeds |= {name: [feed], f"{name}, thin": [thin(feed, seed) for seed in DRAWS]}
    rows = [
        _own("peakflow", feeds, None),
        _own("peakflow with MiniLM", feeds, EMBEDDING_MODEL),
        _peer("TF-IDF", feeds, _tfidf_cosines, _TFIDF_CUTS),
        _peer("MiniLM", feeds, _embedding_cosines, _EMBEDDING_CUTS),
    ]
    return markdown(["B-cubed F1", *feeds], rows)


def by_day(data: Path) -> str:
    rows = []
    for name in UNLABELLED:
        feed = nights(data, name)
        sizes = feed[feed.story >= 0].drop_duplicates(["story", "title"]).story.value_counts()
        counts = f"{len(feed):,}", str(len(sizes)), str((sizes >= 3).sum())
        rows.append([name, *counts, f"{(feed.story >= 0).mean():.0%}"])
    header = ["Feed", "Titles", "Story ids", "With three titles or more", "Titles in a story"]
    return markdown(header, rows)


def events(data: Path) -> str:
    feed = nights(data, "weibo_2023_08")
    sizes, rows = feed.story[feed.story >= 0].value_counts(), []
    for pattern in EVENTS:
        matches = feed.title.str.contains(pattern)
        scores = (2 * feed.story[matches].value_counts() / (sizes + matches.sum())).fillna(0)
        rows.append([pattern.replace("|", ", "), str(matches.sum()), f"{scores.max():.2f}"])
    return markdown(["Titles that hold", "Titles", "F1 of the best story id"], rows)


@cache
def nights(data: Path, name: str) -> pd.DataFrame:
    """Return a feed with each title's `story`, as fitting a day at a time gives it."""
    feed, topics = _read(data, name), TitleTopics(_K, warm_start=True)
    days = (day for _, day in feed.groupby("published_at"))
    ids = [pd.Series(topics.fit(day.title).story_labels_, day.index) for day in days]
    return feed.assign(story=pd.concat(ids))


def _read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "titles" / f"{name}.csv", keep_default_na=False)


def _own(name: str, feeds: Feeds, embedding_model: str | None) -> list[str]:
    def score(feed: pd.DataFrame) -> float:
        topics = TitleTopics(_K, embedding_model=embedding_model).fit(feed.title)
        return b_cubed_f1(feed.label, topics.story_labels_)

    return [name, *(f"{np.mean(list(map(score, draws))):.3f}" for draws in feeds.values())]


def _peer(
    name: str, feeds: Feeds, cosines: Callable[[pd.Series], np.ndarray], cuts: tuple[float, ...]
) -> list[str]:
    def scores(feed: pd.DataFrame) -> list[float]:
        distances = squareform(1 - cosines(feed.title), checks=False).clip(0)
        tree = linkage(distances, "average")
        return [b_cubed_f1(feed.label, fcluster(tree, 1 - cut, "distance")) for cut in cuts]

    by_cut = np.array([np.mean(list(map(scores, draws)), axis=0) for draws in feeds.values()])
    best = by_cut.mean(axis=0).argmax()
    return [f"{name}, average linkage to {cuts[best]}", *(f"{f1:.3f}" for f1 in by_cut[:, best])]


def _tfidf_cosines(titles: pd.Series) -> np.ndarray:
    vectors = TfidfVectorizer(stop_words="english", dtype=np.float32).fit_transform(titles)
    return (vectors @ vectors.T).toarray()


def _embedding_cosines(titles: pd.Series) -> np.ndarray:
    vectors = load_model(EMBEDDING_MODEL).encode(list(map(plain_text, titles)))
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T

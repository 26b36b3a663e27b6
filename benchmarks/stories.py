"""Story quality: on labelled feeds beside a peer, and on feeds that come a day at a time."""

from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.markdown import table as markdown
from benchmarks.story_weights import LABELLED, train
from peakflow import TitleTopics
from peakflow.titles.algorithm.stories import scorer
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.segmentation import segmenter

UNLABELLED = ("abc_2003_03", "weibo_2025_03", "weibo_2023_08", "zh_desk_2024_04")
DRAWS = range(101, 107)
# Labels by pattern.
EVENTS = (
    *("核污|排海|福岛|核废", "普里戈任|瓦格纳", "特朗普"),
    *("孤注一掷", "七夕", "长相思", "张伟丽", "好声音", "封神", "金砖", "披荆斩棘"),
)
# The mean cosines at which the peer's tree is cut. It is given the best for all feeds together.
_CUTS = (0.03, 0.05, 0.07, 0.1, 0.15)

_K = 1  # the stories do not depend on the topics, and one topic is quickest to fit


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
    """Score each feed by weights that were trained on the other feeds."""
    own, peer = [], []
    for name in LABELLED:
        feed, weights = _read(data, name), train(data, [n for n in LABELLED if n != name])
        for draws in ([feed], [thin(feed, seed) for seed in DRAWS]):
            with mock.patch.object(scorer, "packaged_weights", return_value=weights):
                found = [TitleTopics(_K).fit(each.title).story_labels_ for each in draws]
            own.append(np.mean(list(map(b_cubed_f1, (each.label for each in draws), found))))
            peer.append(np.mean(list(map(_peer_scores, draws)), axis=0))
    best = np.mean(peer, axis=0).argmax()
    scores = np.hstack([np.reshape(own, (-1, 2)), np.array(peer)[:, best].reshape(-1, 2)])
    rows = zip([*LABELLED, "Mean"], [*scores, scores.mean(axis=0)], strict=True)
    header = ["B-cubed F1", "peakflow", "thin", f"TF-IDF, linkage to {_CUTS[best]}", "thin"]
    return markdown(header, [[name, *(f"{f1:.3f}" for f1 in row)] for name, row in rows])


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


def _peer_scores(feed: pd.DataFrame) -> list[float]:
    """Score average linkage of TF-IDF vectors at each cut."""
    titles, words = feed.title.map(plain_text), segmenter(Dictionary()).words
    vectors = TfidfVectorizer(analyzer=words, dtype=np.float32).fit_transform(titles)
    tree = linkage(squareform(1 - (vectors @ vectors.T).toarray(), checks=False).clip(0), "average")
    return [b_cubed_f1(feed.label, fcluster(tree, 1 - cut, "distance")) for cut in _CUTS]

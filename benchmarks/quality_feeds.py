"""Topic quality on titles as feeds deliver them: dirty, and a night at a time."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import opencc
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.markdown import table as markdown
from peakflow import TitleTopics

# The defaults were tuned on other shuffles than these.
SHUFFLES = (101, 102, 103)
# A set, its titles a night, and how many of the shuffles it gets.
WEEKS = (
    ("thucnews_10k", 500, 3),
    ("thucnews_10k", 1400, 2),
    ("googlenews", 1500, 1),
    ("stackoverflow", 500, 1),
)

_DIRTY_TITLES, _MARKED_UP_SHARE = 3000, 0.3
_SITES = (" - Daily Planet", " | The Bugle", "_某某新闻网", " - Evening Star", "_东方快报")
_WRAPPERS = (
    '<span class="title">{}&nbsp;</span>',
    "{} https://t.example/a1b2",
    "@newsdesk {}",
    "{} #trending",
    "【热点】{}",
)

Noise = Callable[[Sequence[str], np.random.Generator], list[str]]


def _signed(titles: Sequence[str], random: np.random.Generator) -> list[str]:
    return [title + random.choice(_SITES) for title in titles]


def _marked_up(titles: Sequence[str], random: np.random.Generator) -> list[str]:
    return [
        random.choice(_WRAPPERS).format(html.escape(title))
        if random.random() < _MARKED_UP_SHARE
        else title
        for title in titles
    ]


def _half_traditional(titles: Sequence[str], _: np.random.Generator) -> list[str]:
    convert = opencc.OpenCC("s2t").convert
    return [convert(title) if row % 2 else title for row, title in enumerate(titles)]


NOISES: dict[str, Noise] = {
    "clean": lambda titles, _: list(titles),
    "each ends in one of five site names": _signed,
    "30% have HTML, links, mentions, hashtags or labels": _marked_up,
    "half are in traditional characters": _half_traditional,
    "five are repeated 1,000 times": lambda titles, _: [*titles, *list(titles[:5]) * 1000],
}


def _read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "titles" / f"{name}.csv", keep_default_na=False)


def dirty_titles(data: Path) -> str:
    names = ("stackoverflow", "thucnews_10k")
    tables = [_read(data, name).sample(_DIRTY_TITLES, random_state=SHUFFLES[0]) for name in names]

    def cell(table: pd.DataFrame, noise: Noise) -> str:
        topics = TitleTopics().fit(noise(table.title.tolist(), np.random.default_rng(0)))
        score = normalized_mutual_info_score(table.label, topics.labels_[: len(table)])
        return f"{score:.3f} (k = {topics.n_clusters_})"

    rows = [[name, *(cell(table, noise) for table in tables)] for name, noise in NOISES.items()]
    return markdown([f"{_DIRTY_TITLES:,} titles", *names], rows)


def weeks(data: Path) -> str:
    rows = []
    for name, size, count in WEEKS:
        found = [_week(_read(data, name), size, seed) for seed in SHUFFLES[:count]]
        rows.append([name, f"{size:,}", *map(", ".join, zip(*found, strict=True))])
    return markdown(["Set", "Titles a night", "NMI of the stable ids", "Ids used"], rows)


def _week(table: pd.DataFrame, size: int, seed: int) -> tuple[str, str]:
    week, topics = table.sample(7 * size, random_state=seed), TitleTopics(warm_start=True)
    nights = week.title.to_numpy().reshape(7, size)
    ids = np.concatenate([topics.fit(titles).stable_labels_ for titles in nights])
    return f"{normalized_mutual_info_score(week.label, ids):.3f}", str(len(set(ids) - {-1}))

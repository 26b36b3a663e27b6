"""Both pipelines through 120 nights, beside fresh fits. The estimators run the jobs' own code."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby, pairwise, starmap
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.markdown import table as markdown
from benchmarks.shops import explained, last_order_table, next_spend, read_orders
from peakflow import DensityPeaks, TitleTopics
from peakflow.clusters.ids import IdRegistry
from peakflow.titles.algorithm.matching import similarity

NIGHTS = 120
CHECKED = (7, 30, 60, 90, NIGHTS)  # fresh fits of titles are made on these nights alone
# The last night of all still has 90 days of orders after it.
FIRST_DAYS = {"retail": date(2011, 2, 1), "afisha": date(2017, 9, 1), "relay": date(2009, 8, 1)}
FEEDS = ("stackoverflow", "thucnews_10k")

_CLEARLY_WORSE = 0.75  # of what a fresh fit explains
_GROWING_NIGHTS = 30
_WEEK = 7
_SHUFFLE = 120


def groups(data: Path) -> str:
    header = ["Shop", "First night", "Spend explained", "Fresh", "Most poor nights in a row"]
    header += ["Moved a night", "Fresh", "Nights on which over a tenth moved"]
    rows = (
        [shop, first, *_group_nights(read_orders(data, shop), first)]
        for shop, first in FIRST_DAYS.items()
    )
    users = pd.read_csv(data / "users/travel.csv", index_col="id")
    orders = {"as they joined": users, "at random": users.sample(frac=1, random_state=0)}
    growth = ([order, f"{_most_moved(each):.1%}"] for order, each in orders.items())
    growth_header = [
        "`travel.csv` grows by 1% a night, with users added",
        "Moved on the worst night",
    ]
    return f"{markdown(header, rows)}\n\n{markdown(growth_header, growth)}"


def _group_nights(orders: pd.DataFrame, first: date) -> list[object]:
    model, kept, fresh, scores = DensityPeaks(warm_start=True), [], [], []
    for day in (first + timedelta(days=night) for night in range(NIGHTS)):
        kept.append(_fit(model, orders, day))
        fresh.append(_fit(DensityPeaks(), orders, day))
        spend = next_spend(orders, day, kept[-1].index)
        scores.append([explained(spend, each[-1]) for each in (kept, fresh)])
    is_poor = np.divide(*np.transpose(scores)) < _CLEARLY_WORSE
    moved = np.array([(after[before.index] != before).mean() for before, after in pairwise(kept)])
    return [
        *(f"{each:.3f}" for each in np.mean(scores, axis=0)),
        max(sum(run) for _, run in groupby(is_poor)),
        *(f"{moved.mean():.1%}", f"{np.mean(list(starmap(_least_moved, pairwise(fresh)))):.1%}"),
        (moved > 0.1).sum(),
    ]


def _most_moved(users: pd.DataFrame) -> float:
    """Return the largest share of users that change their id, as the table grows to its size."""
    model = DensityPeaks(warm_start=True)
    sizes = (len(users) / 1.01 ** np.arange(_GROWING_NIGHTS, -1, -1)).astype(int)
    ids = [model.fit(users[:size]).stable_labels_ for size in sizes]
    return max(np.mean(after[: len(before)] != before) for before, after in pairwise(ids))


def _fit(model: DensityPeaks, orders: pd.DataFrame, day: date) -> pd.Series:
    customers = last_order_table(orders, day)
    return pd.Series(model.set_params(day=day).fit(customers).stable_labels_, customers.index)


def _least_moved(before: pd.Series, after: pd.Series) -> float:
    """The share that changes group, under the best pairing of the two nights' groups."""
    overlap = pd.crosstab(before, after[before.index]).to_numpy()
    return float(1 - overlap[linear_sum_assignment(overlap, maximize=True)].sum() / len(before))


def topics(data: Path) -> str:
    header = ["Set", "Night", "Topics", "NMI of the last week", "Fresh, each night"]
    header += ["Fresh, the whole week", "NMI of all nights", "Ids used", "Renamed"]
    rows = []
    for name in FEEDS:
        feed = pd.read_csv(data / f"titles/{name}.csv", keep_default_na=False)
        rows += [[name, *row] for row in _topic_nights(feed.sample(frac=1, random_state=_SHUFFLE))]
    return markdown(header, rows)


def _topic_nights(feed: pd.DataFrame) -> Iterator[list[object]]:
    size, model = len(feed) // NIGHTS, TitleTopics(warm_start=True)
    ids: list[int] = []
    names: dict[int, str] = {}
    renamed: list[bool] = []
    for night in range(1, NIGHTS + 1):
        so_far = feed[: night * size]
        ids += model.fit(so_far.title[-size:]).stable_labels_.tolist()
        id_of = dict(zip(model.labels_, model.stable_labels_, strict=True))
        tonight = {id: model.topics_[label].name for label, id in id_of.items() if label >= 0}
        renamed += [names[id] != name for id, name in tonight.items() if id in names]
        names |= tonight
        if night in CHECKED:
            week = so_far[-_WEEK * size :]
            yield [
                *(night, model.n_clusters_, _nmi(week.label, ids[-len(week) :])),
                _nmi(week.label, _fresh_each_night(week.title.to_numpy().reshape(_WEEK, size))),
                _nmi(week.label, TitleTopics().fit_predict(week.title)),
                *(_nmi(so_far.label, ids), len(names), f"{np.mean(renamed):.1%}"),
            ]


def _fresh_each_night(nights: np.ndarray) -> list[int]:
    """The ids that `warm_start=false` publishes: each night is fitted alone, and then matched."""
    registry, ids = IdRegistry(), []
    for titles in nights:
        fresh = TitleTopics().fit(titles)
        signatures = [topic.signature for topic in fresh.topics_]
        registry = registry.after([None] * len(signatures), signatures, similarity)
        ids += np.array([*registry.ids, -1])[fresh.labels_].tolist()
    return ids


def _nmi(truth: pd.Series, labels: list[int] | np.ndarray) -> str:
    return f"{normalized_mutual_info_score(truth, labels):.3f}"

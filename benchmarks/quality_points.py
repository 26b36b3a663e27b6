"""Score `DensityPeaks` beside its peers, by adjusted Rand index on labelled points."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from genieclust import Genie
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.disturbances import DISTURBANCES
from benchmarks.families import TUNING, UNSEEN, Labelled, draws, large_blobs
from benchmarks.markdown import table
from peakflow import DensityPeaks
from peakflow.friends.algorithm.centers.peaks import find_peaks
from peakflow.friends.algorithm.grouping import LANDMARK_CAP

DRAWS = 4
LARGE_ROWS = 100_000
LARGE_DRAWS = 4
RESAMPLES = 8
_HDBSCAN_SIZE = 15


def _peakflow(points: np.ndarray, k: int | None) -> np.ndarray:
    return DensityPeaks(k).fit_predict(points)


def _genie(points: np.ndarray, k: int) -> np.ndarray:
    return Genie(n_clusters=k).fit_predict(points) if k > 1 else np.zeros(len(points))


def hdbscan(points: np.ndarray) -> np.ndarray:
    """With noise given to the nearest cluster. Where it finds none, the answer is one group."""
    if len(points) > _HDBSCAN_SIZE:
        labels = HDBSCAN(min_cluster_size=_HDBSCAN_SIZE, copy=True).fit_predict(points)
        if (labels >= 0).any():
            return _by_nearest(points, labels, labels >= 0)
    return np.zeros(len(points))


def _by_nearest(points: np.ndarray, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    return labels[known][KDTree(points[known]).query(points)[1]]


METHODS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "peakflow, k given": _peakflow,
    "Genie, k given": _genie,
    "KMeans, k given": lambda points, k: KMeans(k, n_init=3, random_state=0).fit_predict(points),
    "peakflow, k chosen": lambda points, _: _peakflow(points, None),
    "HDBSCAN, k chosen": lambda points, _: hdbscan(points),
}


def _score(truth: np.ndarray, labels: np.ndarray) -> float:
    """Noise, labelled 0, is left out. Rows in no group count as one more."""
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def _mean_scores(sets: Iterable[Labelled]) -> np.ndarray:
    scores = [
        [_score(truth, method(points, len(set(truth) - {0}))) for method in METHODS.values()]
        for points, truth in sets
    ]
    return np.mean(scores, axis=0)


def score_table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    return table(header, ([f"{c:.3f}" if isinstance(c, float) else c for c in row] for row in rows))


def read_rows(path: Path) -> np.ndarray:
    """A file's columns after the id."""
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]


def _name(function: Callable) -> str:
    return function.__name__.replace("_", " ")


def _labelled(folder: Path) -> list[Labelled]:
    files = [read_rows(path) for path in sorted(folder.glob("*.csv"))]
    return [(rows[:, :-1], rows[:, -1].astype(int)) for rows in files]


def _beside_peers(data: Path) -> str:
    public, more = _labelled(data / "points"), _labelled(data / "more_points")
    rng = np.random.default_rng(0)
    rows = {
        f"`more_points`: {len(more)} public sets": _mean_scores(more),
        f"`points`: {len(public)} public sets": _mean_scores(public),
        **{
            f"the same, with {_name(disturb)}": _mean_scores(disturb(rng, each) for each in public)
            for disturb in DISTURBANCES
        },
        f"{len(TUNING + UNSEEN)} generated families": _mean_scores(
            each for family in TUNING + UNSEEN for each in draws(family, DRAWS)
        ),
    }
    return score_table(["Mean adjusted Rand index", *METHODS], ([n, *s] for n, s in rows.items()))


def _uncapped(points: np.ndarray, k: int | None) -> np.ndarray:
    peaks = find_peaks(points, np.ones(len(points)), k)
    return _by_nearest(points, peaks.labels, peaks.core)


def _finds_last_group(truth: np.ndarray, labels: np.ndarray) -> bool:
    wanted = truth == truth.max()
    found = labels == np.median(labels[wanted])
    return (wanted & found).sum() > 0.9 * (wanted | found).sum()


def _above_the_cap() -> str:
    sets = [large_blobs(np.random.default_rng(100 + i), LARGE_ROWS) for i in range(LARGE_DRAWS)]
    rows = []
    for name, given in {"k given": True, "k chosen": False}.items():
        capped, uncapped, found = [], [], 0
        for points, truth in sets:
            k = int(truth.max()) if given else None
            labels = DensityPeaks(k, "none").fit_predict(points)
            capped.append(_score(truth, labels))
            uncapped.append(_score(truth, _uncapped(points, k)))
            found += _finds_last_group(truth, labels)
        rows.append([name, np.mean(capped), np.mean(uncapped), f"{found} of {len(sets)}"])
    header = [f"{LARGE_ROWS:,} rows", f"{LANDMARK_CAP:,} landmarks", "Uncapped"]
    return score_table([*header, "Group of 0.5% found"], rows)


def _real_users(data: Path) -> str:
    rows = []
    for path in sorted((data / "users").glob("*.csv")):
        users, rng = read_rows(path), np.random.default_rng(0)
        labels = DensityPeaks().fit_predict(users)
        samples = rng.random((RESAMPLES, len(users))) < 0.8
        fits = [DensityPeaks().fit(users[sample]) for sample in samples]
        agreement = [
            adjusted_rand_score(labels[sample], fit.labels_)
            for sample, fit in zip(samples, fits, strict=True)
        ]
        sizes = " / ".join(f"{size:,}" for size in np.bincount(labels[labels >= 0]))
        counts = ", ".join(str(fit.n_clusters_) for fit in fits)
        rows.append([path.stem, sizes, counts, np.mean(agreement)])
    return score_table(["Real users", "Group sizes", "Groups in samples of 80%", "Agreement"], rows)


def measure(data: Path) -> str:
    """The tables, in Markdown. `data` has `points`, `more_points` and `users`."""
    return "\n\n".join([_beside_peers(data), _above_the_cap(), _real_users(data)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    print(measure(parser.parse_args().data))

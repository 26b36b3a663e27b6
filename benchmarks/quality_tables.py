"""Score `DensityPeaks` beside its peers, by adjusted Rand index on real labelled tables."""

from pathlib import Path

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from benchmarks.quality_points import hdbscan, score_table
from peakflow import DensityPeaks

_COUNTS = range(2, 11)
_SILHOUETTE_ROWS = 2000


def _scores(path: Path) -> dict[str, float]:
    values = pd.read_csv(path, index_col="id")
    truth = values.pop("label")
    points, k = scale(pd.get_dummies(values).astype(float)), truth.nunique()
    means = {n: KMeans(n, n_init=5, random_state=0).fit_predict(points) for n in {*_COUNTS, k}}
    mixtures = {n: GaussianMixture(n, random_state=0).fit(points) for n in {*_COUNTS, k}}

    def silhouette(count: int) -> float:
        return silhouette_score(points, means[count], sample_size=_SILHOUETTE_ROWS, random_state=0)

    by_bic = min(_COUNTS, key=lambda count: mixtures[count].bic(points))
    labels = {
        "peakflow, k given": DensityPeaks(k).fit_predict(values),
        "KMeans, k given": means[k],
        "Mixture, k given": mixtures[k].predict(points),
        "peakflow, k chosen": DensityPeaks().fit_predict(values),
        "KMeans, k chosen": means[max(_COUNTS, key=silhouette)],
        "Mixture, k chosen": mixtures[by_bic].predict(points),
        "HDBSCAN, k chosen": hdbscan(points),
    }
    return {method: adjusted_rand_score(truth, each) for method, each in labels.items()}


def measure(data: Path) -> str:
    """Return the table, in Markdown. `data` has the folders `tables` and `more_tables`."""
    rows = []
    for folder in ("more_tables", "tables"):
        scores = pd.DataFrame(map(_scores, sorted((data / folder).glob("*.csv"))))
        rows.append([f"`{folder}`: {len(scores)} tables", *scores.mean()])
    return score_table(["Mean adjusted Rand index", *scores], rows)

"""Nightly friend groups and headline topics: density clustering on Airflow and Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peakflow.friends.algorithm.estimator import DensityPeaks
    from peakflow.titles.algorithm.estimator import TitleTopics

__all__ = ["DensityPeaks", "TitleTopics"]
__version__ = "0.2.0"

_ESTIMATORS = {"DensityPeaks": "friends", "TitleTopics": "titles"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that parsing a DAG file loads neither numpy nor jieba.
    if name not in _ESTIMATORS:
        raise AttributeError(f"module 'peakflow' has no attribute {name!r}")
    return getattr(import_module(f"peakflow.{_ESTIMATORS[name]}.algorithm.estimator"), name)

"""Nightly friend groups and headline topics: density clustering on Airflow and Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peakflow.flow.builders import PipelineDag, PipelineTaskGroup
    from peakflow.friends.algorithm.estimator import DensityPeaks
    from peakflow.friends.algorithm.recommender import FriendRecommender
    from peakflow.friends.dags import FriendGroupsDag, FriendGroupsTaskGroup
    from peakflow.titles.algorithm.estimator import TitleTopics
    from peakflow.titles.dags import TitleTopicsDag, TitleTopicsTaskGroup

__all__ = [
    "DensityPeaks",
    "FriendGroupsDag",
    "FriendGroupsTaskGroup",
    "FriendRecommender",
    "PipelineDag",
    "PipelineTaskGroup",
    "TitleTopics",
    "TitleTopicsDag",
    "TitleTopicsTaskGroup",
]
__version__ = "0.3.0"

_MODULES = {
    "DensityPeaks": "friends.algorithm.estimator",
    "FriendGroupsDag": "friends.dags",
    "FriendGroupsTaskGroup": "friends.dags",
    "FriendRecommender": "friends.algorithm.recommender",
    "PipelineDag": "flow.builders",
    "PipelineTaskGroup": "flow.builders",
    "TitleTopics": "titles.algorithm.estimator",
    "TitleTopicsDag": "titles.dags",
    "TitleTopicsTaskGroup": "titles.dags",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a DAG file loads no numpy and a notebook no Airflow.
    if name not in _MODULES:
        raise AttributeError(f"module 'peakflow' has no attribute {name!r}")
    return getattr(import_module(f"peakflow.{_MODULES[name]}"), name)

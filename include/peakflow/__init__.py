"""Nightly friend groups and headline topics: density clustering on Airflow and Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from peakflow.core.version import __version__ as __version__

if TYPE_CHECKING:
    from peakflow.flow.dag.builders import PipelineDag, PipelineTaskGroup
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

_MODULES = {
    "DensityPeaks": "friends.algorithm.estimator",
    "FriendGroupsDag": "friends.dags",
    "FriendGroupsTaskGroup": "friends.dags",
    "FriendRecommender": "friends.algorithm.recommender",
    "PipelineDag": "flow.dag.builders",
    "PipelineTaskGroup": "flow.dag.builders",
    "TitleTopics": "titles.algorithm.estimator",
    "TitleTopicsDag": "titles.dags",
    "TitleTopicsTaskGroup": "titles.dags",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a DAG file loads no numpy and a notebook no Airflow.
    if name not in _MODULES:
        raise AttributeError(f"module 'peakflow' has no attribute {name!r}")
    return getattr(import_module(f"peakflow.{_MODULES[name]}"), name)

"""The friend groups as a DAG, and as a task group."""

from peakflow.flow.dag.builders import PipelineDag, PipelineTaskGroup
from peakflow.friends.pipeline import FRIEND_GROUPS


class FriendGroupsDag(PipelineDag):
    """A DAG that publishes a table's friend groups. `PipelineDag` lists its arguments."""

    pipeline = FRIEND_GROUPS


class FriendGroupsTaskGroup(PipelineTaskGroup):
    """A task group that publishes a table's friend groups from inside a DAG of your own."""

    pipeline = FRIEND_GROUPS

"""The title topics as a DAG, and as a task group."""

from peakflow.flow.dag.builders import PipelineDag, PipelineTaskGroup
from peakflow.titles.pipeline import TITLE_TOPICS


class TitleTopicsDag(PipelineDag):
    """A DAG that publishes a table's title topics. `PipelineDag` lists its arguments."""

    pipeline = TITLE_TOPICS


class TitleTopicsTaskGroup(PipelineTaskGroup):
    """A task group that publishes a table's title topics from inside a DAG of your own."""

    pipeline = TITLE_TOPICS

"""Building a DAG or a task group from a pipeline and its arguments."""

"""The Report tab, for a project that holds these folders. An installed peakflow brings its own."""

from importlib.metadata import entry_points

if not entry_points(group="airflow.plugins", name="peakflow"):
    from peakflow.ui.plugin import PeakflowPlugin  # noqa: F401

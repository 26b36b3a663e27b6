"""The smallest pipeline: copy a table to Parquet, for the step DAGs to read."""

from peakflow.pipeline import EXPORT, Pipeline
from peakflow.report.section import ReportSection
from peakflow.settings import OutputFolderSettings, SourceSettings


class TableCopySettings(OutputFolderSettings, SourceSettings):
    pass


DB_TO_HDFS = Pipeline(
    name="db_to_hdfs",
    title="Table copy",
    settings=TableCopySettings,
    jobs=[EXPORT],
    report=ReportSection(),
    saves_report=False,
)

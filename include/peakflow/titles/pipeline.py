"""Declare the title topics pipeline, and its clustering step as a pipeline of its own."""

from peakflow.pipeline import EXPORT, Job, Loop, Pipeline
from peakflow.table_copy import DB_TO_HDFS
from peakflow.titles.report import TitleReport
from peakflow.titles.settings import (
    FILE_SETTINGS,
    FRESH_START_SETTINGS,
    DensityKMeansSettings,
    TitleTopicsSettings,
)
from peakflow.titles.summaries import (
    DescribeSummary,
    KMeansSummary,
    StoriesSummary,
    VectorizeSummary,
)
from peakflow.titles.tables import TitleTables

_VECTORIZE = Job("peakflow.titles.jobs.vectorize", VectorizeSummary)
_KMEANS = Loop("peakflow.titles.jobs.kmeans", KMeansSummary, passes=5, group_id="density_kmeans")
_STORIES = Job("peakflow.titles.jobs.stories", StoriesSummary)
_DESCRIBE = Job("peakflow.titles.jobs.describe", DescribeSummary)

TITLE_TOPICS = Pipeline(
    name="title_topics",
    title="Title topics",
    row_noun="title",
    cluster_noun="topic",
    settings=TitleTopicsSettings,
    source_columns=lambda settings: [settings.text_column],
    file_settings=FILE_SETTINGS,
    fresh_start_settings=FRESH_START_SETTINGS,
    jobs=[EXPORT, _VECTORIZE, _KMEANS, _STORIES, _DESCRIBE],
    results=TitleTables(),
    report=TitleReport(),
)

DENSITY_KMEANS = Pipeline(
    name="density_kmeans",
    title="Density K-means",
    row_noun="title",
    cluster_noun="topic",
    settings=DensityKMeansSettings,
    file_settings=FILE_SETTINGS,
    follows=DB_TO_HDFS,
    jobs=[_VECTORIZE, _KMEANS],
    report=TitleReport(),
    saves_report=False,
)

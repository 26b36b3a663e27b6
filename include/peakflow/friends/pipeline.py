"""Declare the friend groups pipeline, and two of its steps as pipelines of their own."""

from peakflow.friends.friendships import friendship_links
from peakflow.friends.report import FriendReport
from peakflow.friends.settings import (
    FRESH_START_SETTINGS,
    ClassifySettings,
    FindCentersSettings,
    FriendGroupsSettings,
)
from peakflow.friends.source_columns import columns_to_export
from peakflow.friends.summaries import CentersSummary, ClassifySummary, RecommendSummary
from peakflow.friends.tables import FriendTables
from peakflow.pipeline import EXPORT, Job, Loop, Pipeline
from peakflow.table_copy import DB_TO_HDFS

_FIND_CENTERS = Job("peakflow.friends.jobs.find_centers", CentersSummary)
_CLASSIFY = Loop("peakflow.friends.jobs.classify", ClassifySummary, passes=3, group_id="classify")
_RECOMMEND = Job("peakflow.friends.jobs.recommend", RecommendSummary)

FRIEND_GROUPS = Pipeline(
    name="friend_groups",
    title="Friend groups",
    row_noun="user",
    cluster_noun="group",
    settings=FriendGroupsSettings,
    pick_columns=columns_to_export,
    fresh_start_settings=FRESH_START_SETTINGS,
    links=friendship_links,
    before_rollback="peakflow.friends.rollback:remove_forbidden_offers",
    jobs=[EXPORT, _FIND_CENTERS, _CLASSIFY, _RECOMMEND],
    results=FriendTables(),
    report=FriendReport(),
)

FIND_CENTERS = Pipeline(
    name="find_centers",
    title="Centres",
    row_noun="user",
    cluster_noun="group",
    settings=FindCentersSettings,
    follows=DB_TO_HDFS,
    jobs=[_FIND_CENTERS],
    report=FriendReport(),
)

CLASSIFY = Pipeline(
    name="classify",
    title="Classification",
    row_noun="user",
    cluster_noun="group",
    settings=ClassifySettings,
    follows=FIND_CENTERS,
    jobs=[_CLASSIFY],
    report=FriendReport(),
    saves_report=False,
)

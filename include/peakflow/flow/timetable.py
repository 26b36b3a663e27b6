"""The timetable of the demo's DAGs. The plugin registers it."""

from typing import Any

from airflow.timetables.base import DagRunInfo, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable


class BackfillOnlyTimetable(CronDataIntervalTimetable):
    """It has intervals to backfill, and schedules none of them.

    The trigger form unpauses a DAG. With a schedule, that would start last night's run too.
    """

    @property
    def summary(self) -> str:
        return "Trigger or backfill"

    def next_dagrun_info(self, *, restriction: TimeRestriction, **last: Any) -> DagRunInfo | None:
        if not restriction.catchup:  # which a backfill always asks for
            return None
        return super().next_dagrun_info(restriction=restriction, **last)

"""The timetable of the demo's DAGs. The plugin registers it."""

from typing import Any

from airflow.timetables.base import DagRunInfo, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable


class BackfillOnlyTimetable(CronDataIntervalTimetable):
    """A timetable whose intervals can be backfilled, but are never scheduled.

    The trigger form unpauses a DAG. With a schedule, that would start last night's run too.
    """

    @property
    def summary(self) -> str:
        return "Trigger or backfill"

    def next_dagrun_info(self, *, restriction: TimeRestriction, **last: Any) -> DagRunInfo | None:
        if not restriction.catchup:  # a backfill always sets catchup
            return None
        return super().next_dagrun_info(restriction=restriction, **last)

"""The sample tables that the demo's DAGs read."""

from collections.abc import Iterable
from datetime import date, datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from airflow.providers.standard.operators.python import PythonOperator

from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError
from peakflow.flow import config, connections
from peakflow.flow.tasks.run import fail_in_one_line, log
from peakflow.flow.timetable import BackfillOnlyTimetable
from peakflow.store.database import connect

# Each table's generator in `peakflow.samples`, and as many rows as run in about a minute.
TABLES = {
    "demo_users": ("users", 5000),
    "demo_friendships": ("friendships", 5000),  # among so many users
    "demo_titles": ("news", 2000),
}
OUTPUTS = ("demo_friend", "demo_title")
_SEED = 1


def on_demand() -> BackfillOnlyTimetable:
    """Return a timetable that schedules no run, because the sample tables do not grow."""
    return BackfillOnlyTimetable("0 0 * * *", timezone=config.timezone())


def load_samples(*tables: str) -> PythonOperator:
    """Return a task that generates those of these tables that are missing."""
    return PythonOperator(
        task_id="load_samples",
        python_callable=fail_in_one_line(connections_are_known=False)(load_tables),
        op_kwargs={"tables": tables, "replace": False},
        retries=config.site().retries,
        max_active_tis_per_dag=1,  # or a backfill's runs would each make the table
    )


def today() -> date:
    return datetime.now(ZoneInfo(config.timezone())).date()


def load_tables(tables: Iterable[str], replace: bool) -> None:
    from peakflow import samples  # numpy and Arrow, which a DAG file does not need
    from peakflow.intake.load import load_rows

    engine = connect(connections.url_of(DEFAULT_SOURCE_CONN_ID))
    inspector = sa.inspect(engine)
    for name in tables:
        generator, size = TABLES[name]
        rows = getattr(samples, generator)(size, _SEED, today())
        there = inspector.get_columns(name) if inspector.has_table(name) else None
        if there and [column["name"] for column in there] != rows.column_names:
            raise InputError(f"The demo needs the table {name}, and the one there is not its own.")
        if replace or not there:
            load_rows(engine, name, rows, replace=bool(there))
            log.info("Loaded %s generated rows into %s.", f"{len(rows):,}", name)

"""`peakflow demo`: sample data through both pipelines."""

import argparse
from datetime import datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from peakflow.errors import InputError

_USERS, _TITLES, _SEED = 5000, 2000, 1


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser("demo", help="load generated sample data and run both pipelines")
    command.add_argument("--load-only", action="store_true", help="load the tables, run nothing")
    command.set_defaults(run=_demo)


def _demo(args: argparse.Namespace) -> None:
    from peakflow import samples
    from peakflow.cli.dag_run import run_dag
    from peakflow.flow import preflight, site
    from peakflow.intake.load import load_rows
    from peakflow.store.database import connect

    if not args.load_only:
        preflight.java()
    engine, today = connect(site.source_url()), datetime.now(ZoneInfo(site.timezone())).date()
    tables = {
        "demo_users": samples.users(_USERS, _SEED, today),
        "demo_titles": samples.titles(_TITLES, _SEED, today),
    }
    inspector = sa.inspect(engine)
    for name, rows in tables.items():
        there = inspector.get_columns(name) if inspector.has_table(name) else None
        if there and [column["name"] for column in there] != rows.column_names:
            raise InputError(f"The demo would replace the table {name}, which is not its own.")
        load_rows(engine, name, rows, replace=bool(there))
    print(f"Loaded {_USERS:,} users into demo_users and {_TITLES:,} titles into demo_titles.\n")
    if args.load_only:
        return
    run_dag("friend_groups", {"table": "demo_users", "output": "demo_friend"})
    print()
    run_dag("title_topics", {"table": "demo_titles", "output": "demo_title"})
    print("\nNext: `peakflow ui` shows these runs in Airflow; `peakflow load` takes your own file.")

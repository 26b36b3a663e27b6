"""`peakflow run` and `peakflow demo`: a DAG from start to end, or sample data through both."""

import argparse
from collections.abc import Sequence
from datetime import timedelta

from peakflow.cli.dag_run import run_dag
from peakflow.errors import InputError
from peakflow.flow import demo
from peakflow.flow.session import preflight

_Dag = tuple[str, dict[str, str]]
_EMBEDDED: list[_Dag] = [("demo_friend_groups", {}), ("demo_title_topics", {})]
# An Airflow that has added peakflow's DAGs with `catalog.dags()` lacks the demo's.
_IN_ANOTHER_AIRFLOW: list[_Dag] = [
    (
        "friend_groups",
        {"table": "demo_users", "friends_table": "demo_friendships", "output": "demo_friend"},
    ),
    (
        "title_topics",
        {"table": "demo_titles", "date_column": "created_at", "k": "8", "output": "demo_title"},
    ),
]


def run(args: argparse.Namespace) -> None:
    run_dag(args.dag_id, _pairs(args.params))


def run_demo(args: argparse.Namespace) -> None:
    if not args.load_only:
        preflight.java()
    demo.load_tables(demo.TABLES, replace=True)
    if args.load_only:
        return
    friends, (topics, settings) = _IN_ANOTHER_AIRFLOW if args.airflow_home else _EMBEDDED
    yesterday = {"day": str(demo.today() - timedelta(days=1))}  # for today's stories to rise from
    for dag_id, params in (friends, (topics, settings | yesterday), (topics, settings)):
        print()
        run_dag(dag_id, params)
    print("\nNext: `peakflow ui` shows these runs in Airflow; `peakflow load` takes your own file.")


def _pairs(arguments: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals:
            raise InputError(f"{argument!r} is not key=value. Quote a value that holds spaces.")
        if name in values:
            raise InputError(f"The Param {name!r} is given twice.")
        values[name] = value
    return values

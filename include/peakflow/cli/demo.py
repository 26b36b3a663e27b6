"""`peakflow demo`: sample data through both pipelines."""

import argparse
from datetime import timedelta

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


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser("demo", help="load generated sample data and run both pipelines")
    command.add_argument("--load-only", action="store_true", help="load the tables, run nothing")
    command.set_defaults(run=_demo)


def _demo(args: argparse.Namespace) -> None:
    from peakflow.cli.dag_run import run_dag
    from peakflow.flow import demo
    from peakflow.flow.session import preflight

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

"""`peakflow run`: a DAG from start to end, with its progress and a summary."""

import argparse
from collections.abc import Sequence

from peakflow.core.dag_folder import dag_ids
from peakflow.errors import InputError, choices


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser("run", help="run a DAG to its end, without a scheduler")
    command.add_argument(
        "dag_id", metavar="DAG_ID", help=f"a DAG of your own, or one of: {choices(dag_ids())}"
    )
    command.add_argument(
        "params", nargs="*", metavar="key=value", help="Params; lists are comma-separated"
    )
    command.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    values = _pairs(args.params)

    from peakflow.cli.dag_run import run_dag

    run_dag(args.dag_id, values)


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

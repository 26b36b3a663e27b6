"""Nightly friend groups and headline topics, on Airflow and Spark."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa

from peakflow import __version__
from peakflow.cli import demo, doctor, embedded, export, load, results, run, show, ui
from peakflow.errors import InputError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="peakflow", description=__doc__)
    top.add_argument("--version", action="version", version=f"peakflow {__version__}")
    top.add_argument(
        "--airflow-home",
        type=Path,
        metavar="FOLDER",
        help="use this Airflow of yours, not the one embedded under PEAKFLOW_HOME",
    )
    commands = top.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )
    for module in (demo, load, run, ui, show, export, results, doctor):
        module.add_commands(commands)
    commands.add_parser("airflow", help="the Airflow CLI, in this environment", add_help=False)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    top = parser()
    args, rest = top.parse_known_args(argv)
    if rest and args.command != "airflow":
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        if args.airflow_home:
            embedded.use_other(args.airflow_home)
        else:
            embedded.activate()
        if args.command == "airflow":
            os.execv(sys.executable, [sys.executable, "-m", "airflow", *rest])
        # As in Airflow's own CLI, this lets connections be read from its database.
        os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"
        return args.run(args) or 0
    except InputError as error:
        print(f"peakflow: {error}", file=sys.stderr)
    except sa.exc.OperationalError as error:
        print(f"peakflow: the database said: {error.orig}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1

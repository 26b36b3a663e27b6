"""`peakflow pack`: put this machine's Python and Spark where YARN's containers find them."""

import argparse

from peakflow.errors import InputError, error_line


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser("pack", help="upload Python and Spark for YARN's executors")
    command.set_defaults(run=_pack)


def _pack(_: argparse.Namespace) -> None:
    from peakflow.flow.session import yarn_environment

    try:
        folder = yarn_environment.pack()
    except OSError as error:
        raise InputError(error_line(error)) from None
    print(f"Jobs on YARN will run with {folder}")

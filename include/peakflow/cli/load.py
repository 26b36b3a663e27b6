"""`peakflow load`: put a file into the database."""

import argparse
from dataclasses import fields

from rich.console import Console
from rich.progress import Progress

from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError
from peakflow.flow.connections import url_of
from peakflow.intake.load import load_file
from peakflow.intake.reading import Options
from peakflow.intake.sql_types import type_name
from peakflow.report.wording import count
from peakflow.store.database import connect


def run(args: argparse.Namespace) -> None:
    options = Options(**{option.name: getattr(args, option.name) for option in fields(Options)})
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading", total=None)

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total)

        try:
            engine = connect(url_of(DEFAULT_SOURCE_CONN_ID))
            loaded = load_file(engine, args.file, args.table, args.replace, options, show)
        except OSError as error:
            raise InputError(f"Can't load {args.file}: {error.strerror or error}.") from None
    print(f"Loaded {count(loaded.rows, 'row')} into {loaded.table}.")
    print("Columns:", ", ".join(f"{c.name} ({type_name(c.type)})" for c in loaded.schema))
    for note in loaded.notes:
        print(note)

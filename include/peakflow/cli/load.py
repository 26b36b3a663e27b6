"""`peakflow load`: put a file into the database."""

import argparse
from dataclasses import fields
from pathlib import Path

from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError
from peakflow.report.wording import count

_DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "load",
        help="put a file into the database",
        description="Put a CSV, TSV, Excel, Parquet, JSON, Stack Exchange XML, edge list or plain "
        "text file (a title a line) into the database. Text may be compressed, as in users.csv.gz. "
        "A load that fails changes nothing.",
    )
    parser.set_defaults(run=_load)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--table", required=True, metavar="NAME", help="the table to make")
    parser.add_argument("--replace", action="store_true", help="replace the table if it exists")
    add = parser.add_argument_group("where the file leaves a doubt").add_argument
    add("--format", choices=["csv", "excel", "parquet", "jsonl", "text", "edges", "xml"])
    add("--encoding", default="utf-8-sig", help="such as gb18030 (default: UTF-8)")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--separator", type=_separator, metavar="CHAR", help="one character, or `tab`")
    add(
        "--quotes",
        action=argparse.BooleanOptionalAction,
        help='trust every " to enclose a value, or read it as a plain character',
    )
    add("--header-line", type=_line, metavar="N", help="the line that names the columns")
    add("--first-line", type=_line, metavar="N", help="the first line of data")
    add("--last-line", type=_line, metavar="N", help="the last line of data")
    add("--columns", type=_names, default=(), metavar="A,B", help="names, for want of a header")
    add("--decimal", type=_decimal_mark, metavar="{point,comma}", help="the decimal mark")
    add(
        "--dates",
        choices=["day-first", "month-first", "year-first", "serial"],
        help="how to read 01/02/03, or a spreadsheet's day numbers",
    )
    add("--short-years", choices=["past", "2000s"], help="whether 3/22/58 is in 1958 or in 2058")
    add("--text", type=_names, default=(), metavar="A,B", help="columns to keep as they are")


def _separator(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, or `tab`")
    return text


def _line(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a line number, counting from 1")
    return int(text)


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not all(names):
        raise argparse.ArgumentTypeError("give column names with commas between them")
    return names


def _decimal_mark(text: str) -> str:
    if text not in _DECIMAL_MARKS:
        raise argparse.ArgumentTypeError("give `point` or `comma`")
    return _DECIMAL_MARKS[text]


def _load(args: argparse.Namespace) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from peakflow.flow.connections import url_of
    from peakflow.intake.load import load_file
    from peakflow.intake.reading import Options
    from peakflow.intake.sql_types import type_name
    from peakflow.store.database import connect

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

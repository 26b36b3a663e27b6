"""`peakflow export`: download a result to a file."""

import argparse
from datetime import date
from pathlib import Path

from peakflow.cli import ledgers
from peakflow.errors import InputError
from peakflow.report.wording import count


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "export",
        help="write a result as CSV or Parquet",
        description="Write one day of a result view to a .csv or .parquet file.",
    )
    parser.set_defaults(run=_download)
    parser.add_argument("view", metavar="VIEW", help="such as friend_members or title_topics")
    parser.add_argument("file", type=Path, metavar="FILE", help="ends in .csv or .parquet")
    parser.add_argument("--day", type=_day, metavar="YYYY-MM-DD", help="default: the latest")
    parser.add_argument("--replace", action="store_true", help="replace the file if it exists")
    ledgers.add_option(parser)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2026-01-31") from None


def _download(args: argparse.Namespace) -> None:
    from peakflow.pipeline import result_kind
    from peakflow.results.queries.download import download, has_view

    engines = ledgers.ledgers(args.conn_id)
    engine = ledgers.the_one_with(
        engines, args.view, lambda each: has_view(each, args.view, result_kind)
    )
    try:
        written = download(
            engine, args.view, args.file, args.day, args.replace, find_kind=result_kind
        )
    except OSError as error:
        raise InputError(f"Can't write {args.file}: {error.strerror or error}.") from None
    rows = count(written.rows, "row")
    print(f"Wrote {rows} of {written.view} for {written.day} to {args.file}.")

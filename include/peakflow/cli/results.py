"""`peakflow export`, `runs` and `rollback`: download, list and withdraw published results."""

import argparse
import pkgutil
from datetime import date
from pathlib import Path

import sqlalchemy as sa

from peakflow.cli import ledgers
from peakflow.errors import InputError, choices
from peakflow.report.wording import count, text_table


def add_commands(commands: argparse._SubParsersAction) -> None:
    export = commands.add_parser(
        "export",
        help="write a result as CSV or Parquet",
        description="Write one day of a result view to a .csv or .parquet file.",
    )
    export.set_defaults(run=_download)
    export.add_argument("view", metavar="VIEW", help="such as friend_members or title_topics")
    export.add_argument("file", type=Path, metavar="FILE", help="ends in .csv or .parquet")
    export.add_argument("--day", type=_day, metavar="YYYY-MM-DD", help="default: the latest")
    export.add_argument("--replace", action="store_true", help="replace the file if it exists")
    ledgers.add_option(export)

    runs = commands.add_parser("runs", help="list the results, newest day first")
    runs.add_argument("--output", help="only this output's")
    runs.add_argument("--limit", type=int, default=30, help="default: %(default)s")
    ledgers.add_option(runs)
    runs.set_defaults(run=_list)

    rollback = commands.add_parser(
        "rollback",
        help="withdraw a published result",
        description="Withdraws a result. If it replaced another for its day, that one returns.",
    )
    rollback.add_argument("result", help="a result id, or an output for its latest result")
    rollback.add_argument("--day", type=date.fromisoformat, help="with an output: this day's")
    ledgers.add_option(rollback)
    rollback.set_defaults(run=_roll_back)


def _list(args: argparse.Namespace) -> None:
    from peakflow.flow.metadata.history import paused_notices
    from peakflow.results import ledger, outputs
    from peakflow.results.ledger_tables import runs

    results, known, used = [], set(), set()
    for conn_id, engine in ledgers.ledgers(args.conn_id).items():
        with engine.connect() as connection:
            known.update(outputs.names(connection))
            wanted = [runs.c.output == args.output] if args.output else []
            for result in ledger.results(connection, *wanted):
                results.append((result, conn_id))
                used.add(conn_id)
    if args.output and args.output not in known:
        raise InputError(f"No output {args.output!r}. Outputs: {choices(sorted(known))}.")
    results.sort(key=lambda each: (each[0].day, each[0].started_at), reverse=True)
    rows = [
        {
            "result": each.result_id,
            "output": each.output,
            "day": each.day,
            "status": each.status,
            "rows": f"{each.row_count:,}",
            "clusters": each.cluster_count,
            "without": f"{each.unclustered_count:,}",
            "rounds": each.rounds,
            "changed (UTC)": f"{each.changed_at:%Y-%m-%d %H:%M}",
            "DAG": each.dag_id,
        }
        | ({"connection": conn_id} if len(used) > 1 else {})
        for each, conn_id in results[: args.limit]
    ]
    if rows:
        words = ("result", "output", "status", "DAG", "connection")
        print(*text_table(list(rows[0]), [list(row.values()) for row in rows], words), sep="\n")
    else:
        print("No results yet.")
    if len(results) > len(rows):
        print(f"... and {len(results) - len(rows):,} more; --limit shows them.")
    for each, _ in results[: args.limit]:
        if each.notice:
            print(f"Result {each.result_id}: {each.notice}")
    for notice in paused_notices():
        print(notice)


def _roll_back(args: argparse.Namespace) -> None:
    from peakflow.flow import config
    from peakflow.flow.connections.storage import files_for
    from peakflow.pipeline import result_kind
    from peakflow.results import ledger
    from peakflow.results.parquet import parquet_results, write_index

    engine = ledgers.the_one_with(
        ledgers.ledgers(args.conn_id, must_reach_all=True),
        args.result,
        lambda connection: ledger.find_published(connection, args.result, None),
    )
    withdrawn, latest = ledger.roll_back(engine, args.result, args.day, _prepare_to_return)
    print(f"Withdrew result {withdrawn.result_id} of {withdrawn.output} for {withdrawn.day}.")
    print(f"The latest is {latest.result_id}, for {latest.day}." if latest else "None is left.")
    with engine.connect() as connection:
        as_files = parquet_results(connection, withdrawn.output)
    for root in {each.root or config.root() for each in as_files}:
        write_index(engine, files_for(root), root, withdrawn.output, result_kind)


def _prepare_to_return(connection: sa.Connection, withdrawn: sa.Row, returning: sa.Row) -> None:
    """Let the pipeline amend the result that a rollback is about to show again."""
    from peakflow.flow.connections.sources import source_engine
    from peakflow.flow.connections.storage import files_for
    from peakflow.pipeline import Rollback, find_pipeline, result_kind
    from peakflow.results import outputs

    owner = outputs.owner(connection, withdrawn.output)
    assert owner is not None
    if amend := find_pipeline(owner.pipeline).before_rollback:
        rollback = Rollback(
            connection,
            outputs.tables_of(connection, owner.output, result_kind),
            owner.id_kind,
            withdrawn,
            returning,
            source=lambda: source_engine(owner.source_conn_id),
            files=lambda: files_for(returning.parquet_folder),
        )
        pkgutil.resolve_name(amend)(rollback)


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

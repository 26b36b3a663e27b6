"""The commands that read, correct and withdraw published results."""

import argparse
import getpass
import pkgutil
from contextlib import ExitStack

import sqlalchemy as sa

from peakflow.cli import ledgers
from peakflow.errors import InputError, choices
from peakflow.flow import config, demo
from peakflow.flow.connections import sources
from peakflow.flow.connections.storage import files_for
from peakflow.flow.metadata.history import paused_notices
from peakflow.flow.metadata.published import hide_as, name_as, open_lookup
from peakflow.pipeline import Rollback, answer, find_pipeline, result_kind
from peakflow.report.wording import count, escape_control_characters, text_table
from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import runs
from peakflow.results.parquet import parquet_results, write_index
from peakflow.results.queries.download import download, has_view
from peakflow.results.queries.lookup import fitting, open_lookups


def show(args: argparse.Namespace) -> None:
    text = " ".join(args.words)
    if not text.strip():
        raise InputError("Give an id or a headline to look up.")
    with ExitStack() as opened:
        engines = ledgers.ledgers(args.conn_id).values()
        connections = [opened.enter_context(engine.connect()) for engine in engines]
        lookups = fitting(open_lookups(connections, args.output, args.day, open_lookup), text)
        # Whoever has results of their own doesn't mean the demo's.
        own = [each for each in lookups if each.result.output not in demo.OUTPUTS] or lookups
        if len(own) > 1:
            names = sorted({each.result.output for each in lookups})
            how = f"--output: {choices(names)}" if len(names) > 1 else "--conn-id"
            raise InputError(f"{text!r} fits several outputs. Choose one with {how}.")
        found, result = answer(own[0], text), own[0].result
    for line in found.lines():
        print(escape_control_characters(line))
    print(f"From the output {result.output}, for {result.day}.")


def export(args: argparse.Namespace) -> None:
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


def list_results(args: argparse.Namespace) -> None:
    results, known = [], set()
    for conn_id, engine in ledgers.ledgers(args.conn_id).items():
        with engine.connect() as connection:
            known.update(outputs.names(connection))
            wanted = [runs.c.output == args.output] if args.output else []
            results += [(result, conn_id) for result in ledger.results(connection, *wanted)]
    used = {conn_id for _, conn_id in results}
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


def roll_back(args: argparse.Namespace) -> None:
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
    owner = outputs.owner(connection, withdrawn.output)
    assert owner is not None
    if amend := find_pipeline(owner.pipeline).before_rollback:
        rollback = Rollback(
            connection,
            outputs.tables_of(connection, owner.output, result_kind),
            owner.id_kind,
            withdrawn,
            returning,
            source=lambda: sources.source_engine(owner.source_conn_id),
            files=lambda: files_for(returning.parquet_folder),
        )
        pkgutil.resolve_name(amend)(rollback)


def name(args: argparse.Namespace) -> None:
    name_as(getpass.getuser(), _engine(args), args.output, args.id, args.name)
    subject = f"Id {args.id} of {args.output}"
    print(f"{subject} has no pinned name." if args.clear else f"{subject} is now {args.name!r}.")


def hide(args: argparse.Namespace) -> None:
    hide_as(getpass.getuser(), _engine(args), args.output, args.id, not args.clear)
    print(f"Id {args.id} of {args.output} is {'not hidden' if args.clear else 'now hidden'}.")


def _engine(args: argparse.Namespace) -> sa.Engine:
    """Return the results database that holds the output."""
    return ledgers.the_one_with(
        ledgers.ledgers(args.conn_id, must_reach_all=True),
        args.output,
        lambda connection: outputs.owner(connection, args.output),
    )

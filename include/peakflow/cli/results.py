"""`peakflow runs` and `peakflow rollback`: the ledger from the command line."""

import argparse
from datetime import date


def add_commands(commands: argparse._SubParsersAction) -> None:
    runs = commands.add_parser("runs", help="list the results, newest day first")
    runs.add_argument("--output", help="only this output's")
    runs.add_argument("--limit", type=int, default=30, help="default: %(default)s")
    runs.set_defaults(run=_list)

    rollback = commands.add_parser(
        "rollback",
        help="withdraw a published result",
        description="Withdraws a result. If it replaced another for its day, that one returns.",
    )
    rollback.add_argument("result", help="a result id, or an output for its latest result")
    rollback.add_argument("--day", type=date.fromisoformat, help="with an output: this day's")
    rollback.set_defaults(run=_roll_back)


def _list(args: argparse.Namespace) -> None:
    from tabulate import tabulate

    from peakflow.flow import site
    from peakflow.store import ledger, outputs
    from peakflow.store.database import connect
    from peakflow.store.ledger_tables import runs

    with connect(site.results_url()).connect() as connection:
        if args.output:
            outputs.tables_of(connection, args.output)  # an unknown output lists the known ones
        results = ledger.results(
            connection, *([runs.c.output == args.output] if args.output else [])
        )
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
        }
        for each in results[: args.limit]
    ]
    print(tabulate(rows, headers="keys", disable_numparse=True) if rows else "No results yet.")
    if len(results) > len(rows):
        print(f"... and {len(results) - len(rows):,} more; --limit shows them.")


def _roll_back(args: argparse.Namespace) -> None:
    from peakflow.flow import site
    from peakflow.store import ledger
    from peakflow.store.database import connect

    withdrawn, latest = ledger.roll_back(connect(site.results_url()), args.result, args.day)
    print(f"Withdrew result {withdrawn.result_id} of {withdrawn.output} for {withdrawn.day}.")
    print(f"The latest is {latest.result_id}, for {latest.day}." if latest else "None is left.")

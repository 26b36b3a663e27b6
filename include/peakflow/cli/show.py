"""`peakflow show`: what the published results say of one row, or of any headline."""

import argparse
from contextlib import ExitStack
from datetime import date

from peakflow.cli import ledgers
from peakflow.errors import InputError, choices
from peakflow.report.wording import escape_control_characters


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser(
        "show",
        help="look up a user's group and friends, or a headline's topic",
        description="Looks in the published results. A headline need not be in the table.",
    )
    command.add_argument("words", nargs="+", metavar="ID_OR_HEADLINE")
    command.add_argument("--output", help="where to look (default: the one output that fits)")
    command.add_argument("--day", type=date.fromisoformat, help="default: the latest")
    ledgers.add_option(command)
    command.set_defaults(run=_show)


def _show(args: argparse.Namespace) -> None:
    from peakflow.flow import demo
    from peakflow.flow.metadata.published import open_lookup
    from peakflow.pipeline import answer
    from peakflow.results.queries.lookup import fitting, open_lookups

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
            outputs = sorted({each.result.output for each in lookups})
            how = f"--output: {choices(outputs)}" if len(outputs) > 1 else "--conn-id"
            raise InputError(f"{text!r} fits several outputs. Choose one with {how}.")
        found, result = answer(own[0], text), own[0].result
    for line in found.lines():
        print(escape_control_characters(line))
    print(f"From the output {result.output}, for {result.day}.")

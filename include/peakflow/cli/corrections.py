"""`peakflow name` and `hide`: an editor's corrections from the command line."""

import argparse
import getpass

import sqlalchemy as sa

from peakflow.cli import ledgers


def add_commands(commands: argparse._SubParsersAction) -> None:
    name = commands.add_parser(
        "name",
        help="pin a name to a group, topic or story",
        description="The name shows in every view and page, on every day that has the id.",
    )
    name.add_argument("output", help="such as friend or title")
    name.add_argument("id", type=int, help="a group_id, topic_id or story_id")
    which = name.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?")
    which.add_argument("--clear", action="store_true", help="show the run's own name again")
    ledgers.add_option(name)
    name.set_defaults(run=_name)

    hide = commands.add_parser(
        "hide",
        help="hide a topic or a story",
        description="It leaves the lead lists on every day, and stays in the views, marked.",
    )
    hide.add_argument("output", help="such as title")
    hide.add_argument("id", type=int, help="a topic_id or story_id")
    hide.add_argument("--clear", action="store_true", help="show it again")
    ledgers.add_option(hide)
    hide.set_defaults(run=_hide)


def _name(args: argparse.Namespace) -> None:
    from peakflow.flow.metadata.published import name_as

    name_as(getpass.getuser(), _engine(args), args.output, args.id, args.name)
    subject = f"Id {args.id} of {args.output}"
    print(f"{subject} has no pinned name." if args.clear else f"{subject} is now {args.name!r}.")


def _hide(args: argparse.Namespace) -> None:
    from peakflow.flow.metadata.published import hide_as

    hide_as(getpass.getuser(), _engine(args), args.output, args.id, not args.clear)
    print(f"Id {args.id} of {args.output} is {'not hidden' if args.clear else 'now hidden'}.")


def _engine(args: argparse.Namespace) -> sa.Engine:
    """Return the results database that holds the output."""
    from peakflow.results import outputs

    return ledgers.the_one_with(
        ledgers.ledgers(args.conn_id, must_reach_all=True),
        args.output,
        lambda connection: outputs.owner(connection, args.output),
    )

"""`peakflow show`: a user's group and recommended friends, or a headline's topic."""

import argparse
from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING

from peakflow.errors import InputError, choices
from peakflow.report.wording import count, harmless, number

if TYPE_CHECKING:
    from peakflow.store.ledger import Result
    from peakflow.store.lookup import Title, User


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser(
        "show",
        help="look up a user's group and friends, or a headline's topic",
        description="Looks in the published results. A headline need not be in the table.",
    )
    command.add_argument("words", nargs="+", metavar="ID_OR_HEADLINE")
    command.add_argument("--output", help="where to look (default: the one output that fits)")
    command.add_argument("--day", type=date.fromisoformat, help="default: the latest")
    command.set_defaults(run=_show)


def _show(args: argparse.Namespace) -> None:
    from peakflow.flow import site
    from peakflow.store.database import connect
    from peakflow.store.lookup import User, fitting_results, look_up

    text, root = " ".join(args.words), site.root()
    if not text.strip():
        raise InputError("Give an id or a headline to look up.")
    with connect(site.results_url()).connect() as connection:
        result = _choose(fitting_results(connection, text, args.output, args.day), text)
        found = look_up(connection, result, text, site.files_for(root), root)
    for line in _user(found) if isinstance(found, User) else _title(found):
        print(harmless(line))
    print(f"From the output {result.output}, for {result.day}.")


def _choose(results: "list[Result]", text: str) -> "Result":
    """Whoever has results of their own doesn't mean the demo's."""
    own = [each for each in results if each.output not in ("demo_friend", "demo_title")] or results
    if len(own) > 1:
        outputs = choices(each.output for each in results)
        raise InputError(f"{text!r} fits several outputs. Choose one with --output: {outputs}.")
    return own[0]


def _user(user: "User") -> Iterator[str]:
    from peakflow.report.plain import table

    if (group := user.group) is None:
        yield f"User {user.id} has no group: {user.reason}."
        return
    yield f"User {user.id} is in group {group.id}, of {count(group.size, 'user')}."
    medians = (f"{name} {number(each['median'])}" for name, each in group.profile.items())
    yield f"Its centre is user {group.center_id}. Its medians: {', '.join(medians)}."
    rows = [[str(at), each[0], number(each[1])] for at, each in enumerate(user.friends, 1)]
    yield "Recommended friends:" if rows else "No friends are recommended."
    yield from table([["position", "user", "distance"], *rows]) if rows else ()


def _title(title: "Title") -> Iterator[str]:
    name = f"Title {title.text}" if title.is_id else f"The headline “{title.text}”"
    if (topic := title.topic) is None:
        yield f"{name} has no topic: {title.reason}."
        return
    yield f"{name} belongs to topic {topic.id}, of {count(topic.size, 'title')}."
    yield f"  Similarity:     {title.similarity:.2f}"
    yield f"  Keywords:       {topic.keywords}"
    yield f"  Representative: {topic.representative}"

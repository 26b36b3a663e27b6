"""The arguments of each command.

Airflow reads its configuration when it is first imported, and the arguments choose that
configuration. So each command names the function that carries it out, and that function's module
is imported only afterwards.
"""

import argparse
from datetime import date
from pathlib import Path

from peakflow.core.dag_folder import dag_ids
from peakflow.core.version import __version__
from peakflow.errors import choices

_DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def parser() -> argparse.ArgumentParser:
    about = "Nightly friend groups and headline topics, on Airflow and Spark."
    top = argparse.ArgumentParser(prog="peakflow", description=about)
    top.add_argument("--version", action="version", version=f"peakflow {__version__}")
    top.add_argument(
        "--airflow-home",
        type=Path,
        metavar="FOLDER",
        help="use this Airflow of yours, not the one embedded under PEAKFLOW_HOME",
    )
    commands = top.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )

    def command(name: str, action: str, purpose: str, details: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=details or None)
        added.set_defaults(action=f"peakflow.cli.{action}")
        if action.startswith("results:"):
            whose = "the connection of the results (default: each that a DAG has used)"
            added.add_argument("--conn-id", help=whose)
        return added

    demo = command("demo", "run:run_demo", "load generated sample data and run both pipelines")
    demo.add_argument("--load-only", action="store_true", help="load the tables, run nothing")

    load = command(
        "load",
        "load:run",
        "put a file into the database",
        "Put a CSV, TSV, Excel, Parquet, JSON, Stack Exchange XML, edge list or plain text file "
        "(a title a line) into the database. Text may be compressed, as in users.csv.gz. A load "
        "that fails changes nothing.",
    )
    _add_load_arguments(load)

    run = command("run", "run:run", "run a DAG to its end, without a scheduler")
    run.add_argument(
        "dag_id", metavar="DAG_ID", help=f"a DAG of your own, or one of: {choices(dag_ids())}"
    )
    run.add_argument(
        "params", nargs="*", metavar="key=value", help="Params; lists are comma-separated"
    )

    ui = command("ui", "ui:run", "start Airflow with its scheduler on this machine")
    ui.add_argument("--port", type=int, default=8080, help="default: %(default)s")

    show = command(
        "show",
        "results:show",
        "look up a user's group and friends, or a headline's topic",
        "Looks in the published results. A headline need not be in the table.",
    )
    show.add_argument("words", nargs="+", metavar="ID_OR_HEADLINE")
    show.add_argument("--output", help="where to look (default: the one output that fits)")
    show.add_argument("--day", type=_day, metavar="YYYY-MM-DD", help="default: the latest")

    export = command(
        "export",
        "results:export",
        "write a result as CSV or Parquet",
        "Write one day of a result view to a .csv or .parquet file.",
    )
    export.add_argument("view", metavar="VIEW", help="such as friend_members or title_topics")
    export.add_argument("file", type=Path, metavar="FILE", help="ends in .csv or .parquet")
    export.add_argument("--day", type=_day, metavar="YYYY-MM-DD", help="default: the latest")
    export.add_argument("--replace", action="store_true", help="replace the file if it exists")

    runs = command("runs", "results:list_results", "list the results, newest day first")
    runs.add_argument("--output", help="only this output's")
    runs.add_argument("--limit", type=int, default=30, help="default: %(default)s")

    rollback = command(
        "rollback",
        "results:roll_back",
        "withdraw a published result",
        "Withdraws a result. If it replaced another for its day, that one returns.",
    )
    rollback.add_argument("result", help="a result id, or an output for its latest result")
    rollback.add_argument("--day", type=_day, help="with an output: this day's")

    name = command(
        "name",
        "results:name",
        "pin a name to a group, topic or story",
        "The name shows in every view and page, on every day that has the id.",
    )
    name.add_argument("output", help="such as friend or title")
    name.add_argument("id", type=int, help="a group_id, topic_id or story_id")
    which = name.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?")
    which.add_argument("--clear", action="store_true", help="show the run's own name again")

    hide = command(
        "hide",
        "results:hide",
        "hide a topic or a story",
        "It leaves the lead lists on every day, and stays in the views, marked.",
    )
    hide.add_argument("output", help="such as title")
    hide.add_argument("id", type=int, help="a topic_id or story_id")
    hide.add_argument("--clear", action="store_true", help="show it again")

    command("pack", "hadoop:pack", "upload Python and Spark for YARN's executors")
    command("doctor", "doctor:run", "check Java, Spark, connections and storage")
    commands.add_parser("airflow", help="the Airflow CLI, in this environment", add_help=False)
    return top


def _add_load_arguments(load: argparse.ArgumentParser) -> None:
    load.add_argument("file", type=Path, metavar="FILE")
    load.add_argument("--table", required=True, metavar="NAME", help="the table to make")
    load.add_argument("--replace", action="store_true", help="replace the table if it exists")
    add = load.add_argument_group("where the file leaves a doubt").add_argument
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


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2026-01-31") from None

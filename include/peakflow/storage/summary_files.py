"""Reading and writing the steps' summaries."""

from functools import cache
from typing import Any, TypeVar

from peakflow.storage.files import STATE, Files
from peakflow.summaries import Summary

S = TypeVar("S", bound=Summary)


def read_summary(files: Files, folder: str, kind: type[S]) -> S | None:
    """Return the summary that a step saved in `folder`, or None if it has not run there."""
    try:
        return _codec(kind).validate_json(files.read(summary_location(folder, kind)))
    except FileNotFoundError:
        return None


def write_summary(files: Files, folder: str, summary: Summary) -> None:
    files.write(summary_location(folder, type(summary)), as_json(summary))


def as_json(summary: Summary) -> bytes:
    return _codec(type(summary)).dump_json(summary)


def summary_location(folder: str, kind: type[Summary]) -> str:
    return f"{folder}/{STATE}/{kind.step}.json"


def _new_codec(kind: type[Summary]) -> Any:
    from pydantic import TypeAdapter  # executors import the jobs too, and need not have it

    return TypeAdapter(kind)


_codec: Any = cache(_new_codec)

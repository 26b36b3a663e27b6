"""One reading of one file: the user's options, and what every reader shares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from peakflow.errors import InputError

BATCH_ROWS = 20_000
MOST_COLUMNS = 1000

Progress = Callable[[str, int, int], None]  # stage, done, total


def no_progress(stage: str, done: int, total: int) -> None:
    """Tell nobody."""


@dataclass(frozen=True)
class Options:
    """The options of `peakflow load`. What is left out is taken from the file."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    separator: str | None = None
    quotes: bool = True
    header_line: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    columns: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    text: Sequence[str] = ()


@dataclass(frozen=True)
class Batch:
    """Some rows, and the line of the file on which each begins."""

    cells: pa.Table
    lines: Sequence[int]

    @classmethod
    def of_text(
        cls, names: Sequence[str], columns: Iterable[Sequence[str | None]], lines: Sequence[int]
    ) -> "Batch":
        return cls(pa.table([pa.array(cells, pa.string()) for cells in columns], names), lines)


@dataclass
class Reading:
    path: Path
    options: Options
    progress: Progress = no_progress
    notes: list[str] = field(default_factory=list)  # what the user should know was done
    typed: set[str] = field(default_factory=set)  # columns whose type the file itself declares
    semicolons: bool = False  # the separator of the places that write 1.234 for a thousand

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        with self.path.open("rb") as file:
            try:
                text = TextIOWrapper(file, self.options.encoding, newline="")
            except LookupError:
                raise InputError(
                    f"Unknown --encoding {self.options.encoding!r}. "
                    "Common ones: utf-8, gb18030, big5, utf-16, cp1252."
                ) from None
            try:
                yield text
            except UnicodeError:
                raise self.wrong_encoding() from None

    def lines(self) -> Iterator[str]:
        """The file's lines, with their ends."""
        size = self.path.stat().st_size
        with self.open_text() as text:
            # Named as plain utf-8, the encoding leaves a byte-order mark in place.
            if first := text.readline().removeprefix("\ufeff"):
                if first.count("\0") > 1:
                    raise self.wrong_encoding()
                yield first
            while lines := text.readlines(1 << 18):
                yield from lines
                self.progress("Reading", text.buffer.tell(), size)

    def wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.path.name} is not {self.options.encoding.removesuffix('-sig')} text. Name its "
            "encoding with --encoding, such as gb18030, big5, utf-16 or cp1252."
        )

    def problem(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path.name}, line {line}: {cause}")

    def spell_fraction(self, digits: str) -> str:
        """A number that the file stores as a number, spelled as --decimal says its text is."""
        return digits.replace(".", self.options.decimal or ".")


def shown(value: str) -> str:
    """A value as a message quotes it."""
    return repr(value if len(value) <= 60 else value[:60] + "…")

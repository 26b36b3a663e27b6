"""What every reader works with: the input file, the user's options and batches of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import pyarrow as pa

from peakflow.errors import InputError

BATCH_ROWS = 20_000  # larger batches are hardly faster
MAX_COLUMNS = 1000  # MySQL's InnoDB allows 1,017
MAX_LENGTH = 16 << 20  # of a line or a cell; MariaDB takes no longer statement by default
_BATCH_LENGTH = 4 << 20  # characters; ends a batch of wide or long rows early, to bound memory
_CHUNK_LENGTH = 1 << 20  # characters; a value that spans chunks is parsed again with each one
_EXCERPT_LENGTH = 60  # enough to recognise a value by
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_ENCODING_HINT = "Name its encoding with --encoding, such as gb18030, big5, utf-16 or cp1252."

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    """The options of `peakflow load`. What is left out is taken from the file."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    separator: str | None = None
    quotes: bool | None = None  # None reads quotes as True does, but stops at stray ones
    header_line: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    columns: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    text: Sequence[str] = ()
    short_years: str | None = None


class Batch(NamedTuple):
    """Some rows, and the line of the file on which each begins."""

    cells: pa.Table
    lines: Sequence[int]


class InputFile:
    """The file being loaded, and what its reader has found out about it."""

    def __init__(self, path: Path, options: Options) -> None:
        if not path.is_file():
            raise InputError(f"{path} is not a file." if path.exists() else f"No such file: {path}")
        self.path, self.name, self.size = path, path.name, path.stat().st_size
        if not self.size:
            raise InputError(f"{path.name} is empty.")
        self.options = options
        self.compression = _COMPRESSIONS.get(path.suffix.lower())
        self.notes: list[str] = []  # printed after the load
        self.typed_columns: set[str] = set()  # the file itself declares their types
        self.separator: str | None = None

    def open(self) -> BinaryIO:
        self._stream = self.path.open("rb")
        return self._stream

    def bytes_read(self) -> int:
        return self.size if self._stream.closed else self._stream.tell()

    def lines(self) -> Iterator[str]:
        """Yield the lines with their line ends. An overlong one is refused while it is read."""
        for line, text in enumerate(self._decode(lambda text: text.readline(MAX_LENGTH + 1)), 1):
            if len(text) > MAX_LENGTH:
                raise self.too_long(line)
            yield text

    def chunks(self) -> Iterator[str]:
        """Yield the text in pieces, for formats that may put a whole table on one line."""
        return self._decode(lambda text: text.read(_CHUNK_LENGTH))

    def _decode(self, read: Callable[[TextIOWrapper], str]) -> Iterator[str]:
        encoding = self.options.encoding
        try:
            with self.open() as stream:
                unpacked = pa.input_stream(stream, self.compression)
                text = TextIOWrapper(unpacked, encoding, newline="")
                # Named as plain utf-8, the encoding leaves a byte-order mark in place.
                piece = read(text).removeprefix("\ufeff")
                if piece.partition("\n")[0].count("\0") > 1:  # UTF-16 without such a mark
                    raise UnicodeError
                while piece:
                    yield piece
                    piece = read(text)
        except LookupError:
            raise InputError(f"Unknown --encoding {encoding!r}. {_ENCODING_HINT}") from None
        except UnicodeError:
            name = encoding.removesuffix("-sig")
            raise InputError(f"{self.name} is not {name} text. {_ENCODING_HINT}") from None
        except OSError as error:
            raise InputError(f"Can't read {self.name}: {error.strerror or error}") from None

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def too_long(self, line: int) -> InputError:
        return self.error(line, f"this row is longer than the limit of {MAX_LENGTH >> 20} MiB.")


def batched(rows: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
    """Group rows into batches of bounded count and total length. The last may be empty."""
    batch, total = [], 0
    for row in rows:
        batch.append(row)
        total += length(row)
        if len(batch) == BATCH_ROWS or total > _BATCH_LENGTH:
            yield batch
            batch, total = [], 0
    yield batch


def excerpt(value: str) -> str:
    """Shorten and quote a value for a message."""
    return repr(value if len(value) <= _EXCERPT_LENGTH else value[:_EXCERPT_LENGTH] + "…")

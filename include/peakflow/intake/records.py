"""Files in which each row names its own columns: JSON Lines, XML and plain titles."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from xml.parsers import expat

from peakflow.errors import InputError
from peakflow.intake.reading import BATCH_ROWS, MOST_COLUMNS, Batch, Reading, shown
from peakflow.names import fold

Record = tuple[int, Mapping[str, str | None]]  # line, cells by column


def read_titles(reading: Reading) -> Iterator[Batch]:
    return _batches(reading, _titles(reading))


def read_json_lines(reading: Reading) -> Iterator[Batch]:
    return _batches(reading, _objects(reading))


def read_xml(reading: Reading) -> Iterator[Batch]:
    return _batches(reading, _elements(reading))


def _batches(reading: Reading, records: Iterator[Record]) -> Iterator[Batch]:
    while batch := list(islice(records, BATCH_ROWS // 4)):
        lines, rows = zip(*batch, strict=True)
        names = list(dict.fromkeys(name for row in rows for name in row))
        if not 0 < len(names) <= MOST_COLUMNS:
            raise reading.problem(
                lines[0], f"the rows from here on need 1 to {MOST_COLUMNS:,} named values."
            )
        columns = ([row.get(name) for row in rows] for name in names)
        try:
            yield Batch.of_text([name.strip() for name in names], columns, lines)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{reading.path.name}: {shown(error.object)} holds half of a character. Mend it."
            ) from None


def _titles(reading: Reading) -> Iterator[Record]:
    for line, text in enumerate(reading.lines(), 1):
        title = text.strip()
        if line == 1 and not reading.options.format and _names_columns(title):
            raise reading.problem(
                line,
                f"{shown(title)} looks like a header. Pass --format csv if it is one, or "
                "--format text if it is a title.",
            )
        if title:
            yield line, {"title": title}


def _names_columns(line: str) -> bool:
    return not {"id", "title"}.isdisjoint(map(fold, re.split('[\t,;"]', line)))


def _objects(reading: Reading) -> Iterator[Record]:
    # Numbers stay as they are spelled, so that no digit is lost before a column's type is known.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=reading.spell_fraction, parse_constant=str
    )
    for line, text in enumerate(reading.lines(), 1):
        if not text.strip():
            continue
        try:
            record = decoder.decode(text)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise reading.problem(
                line,
                f"{shown(text.strip())} is not a JSON object. JSON Lines has one whole object a "
                "line; `jq -c '.[]'` makes that from an array.",
            )
        for name, value in record.items():
            if isinstance(value, bool):
                record[name] = str(value).lower()
            elif isinstance(value, list | dict):
                record[name] = json.dumps(json.loads(text)[name], ensure_ascii=False)
        yield line, record


def _elements(reading: Reading) -> Iterator[Record]:
    """The attributes of each <row />, as in a Stack Exchange dump."""
    parser = expat.ParserCreate()
    found: list[Record] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "row":
            found.append((parser.CurrentLineNumber, attributes))

    parser.StartElementHandler = start
    size = reading.path.stat().st_size
    with reading.open_text() as text:
        try:
            while chunk := text.read(1 << 18):
                parser.Parse(chunk)
                yield from found
                found.clear()
                reading.progress("Reading", text.buffer.tell(), size)
            parser.Parse("", True)
        except expat.ExpatError as error:
            raise reading.problem(
                error.lineno,
                f"not well-formed XML ({expat.ErrorString(error.code)}). Is the file cut short?",
            ) from None
    yield from found

"""Files in which each row names its own columns: JSON, XML and plain titles."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from xml.parsers import expat

import pyarrow as pa

from peakflow.core.names import fold
from peakflow.errors import InputError
from peakflow.intake.reading import MAX_COLUMNS, MAX_LENGTH, Batch, InputFile, batched, excerpt

Record = tuple[int, Mapping[str, str | None]]  # line, cells by column

_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def _in_batches(read: Callable[[InputFile], Iterator[Record]], file: InputFile) -> Iterator[Batch]:
    batches = batched(read(file), lambda row: sum(len(cell or "") for cell in row[1].values()))
    for batch in filter(None, batches):
        lines, rows = zip(*batch, strict=True)
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        if not 0 < len(names) <= MAX_COLUMNS:
            raise file.error(lines[0], f"the rows from here on need 1 to {MAX_COLUMNS:,} columns.")
        try:
            columns = [pa.array([row.get(name) for row in rows], pa.string()) for name in names]
            yield Batch(pa.table(columns, [name.strip() for name in names]), lines)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{file.name}: {excerpt(error.object)} holds half of a character. Mend it."
            ) from None


def _titles(file: InputFile) -> Iterator[Record]:
    titles = wordless = 0
    for line, title in enumerate(map(str.strip, file.lines()), 1):
        may_be_csv = line == 1 and not file.options.format
        if may_be_csv and {"id", "title"} & set(map(fold, re.split('[\t,;"]', title))):
            raise file.error(
                line,
                f"{excerpt(title)} looks like a header. Pass --format csv if it is one, or "
                "--format text if it is a title.",
            )
        if title:
            titles, wordless = titles + 1, wordless + (not any(map(str.isalpha, title)))
            yield line, {"title": title}
    if 2 * wordless > titles and not file.options.format:
        raise InputError(
            f"Most lines of {file.name} hold no word, so they don't look like titles. Pass "
            "--format csv for a table, --format edges for pairs, or --format text for titles."
        )


def _json_objects(file: InputFile) -> Iterator[Record]:
    # Numbers stay text, so that no digit is lost before a column's type is known.
    mark = file.options.decimal or "."
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=lambda digits: digits.replace(".", mark), parse_constant=str
    )
    is_array = next(file.chunks(), "").lstrip().startswith("[")
    for line, text in _array_items(file) if is_array else enumerate(file.lines(), 1):
        if not text.strip():
            continue
        record = None
        with suppress(json.JSONDecodeError, RecursionError):
            record = decoder.decode(text)
        if not isinstance(record, dict):
            raise file.error(
                line,
                f"{excerpt(text.strip())} is not a JSON object. The file must be an array of "
                "objects, or have one whole object a line.",
            )
        for name, value in record.items():
            if isinstance(value, bool):
                record[name] = str(value).lower()
            elif isinstance(value, list | dict):
                record[name] = json.dumps(json.loads(text)[name], ensure_ascii=False)
        yield line, record


def _array_items(file: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each item of a JSON array, without reading the whole array."""
    decoder, chunks = json.JSONDecoder(parse_int=str), file.chunks()
    before, _, first = next(chunks).partition("[")
    line, text = 1 + before.count("\n"), ""
    for chunk in chain([first], chunks):
        text, end = text + chunk, 0
        with suppress(json.JSONDecodeError, RecursionError):  # the next chunk may complete the item
            while gap := _BETWEEN_ITEMS.match(text, end):
                line, start = line + gap[0].count("\n"), gap.end()
                _, end = decoder.raw_decode(text, start)
                yield line, text[start:end]
                line += text.count("\n", start, end)
        text = text[start:]
        if len(text) > MAX_LENGTH:
            raise file.error(line, f"this item is not valid JSON, or over {MAX_LENGTH >> 20} MiB.")
    if text.strip() != "]":
        raise file.error(line, f"the JSON array is cut short or damaged at {excerpt(text)}.")


def _xml_rows(file: InputFile) -> Iterator[Record]:
    """Yield the attributes of each <row /> element, as in a Stack Exchange dump."""
    parser = expat.ParserCreate()
    elements: list[tuple[str, Record]] = []
    parser.StartElementHandler = lambda tag, attributes: elements.append(
        (tag, (parser.CurrentLineNumber, attributes))
    )
    pending = 0  # characters since the last element
    try:
        for chunk in chain(file.chunks(), [""]):
            parser.Parse(chunk, not chunk)
            pending = 0 if elements else pending + len(chunk)
            if pending > 2 * MAX_LENGTH:  # expat may wait for twice an element's length
                raise file.too_long(parser.CurrentLineNumber)
            yield from (record for tag, record in elements if tag == "row")
            elements.clear()
    except expat.ExpatError as error:
        cause = f"not well-formed XML ({expat.ErrorString(error.code)}). Is the file cut short?"
        raise file.error(error.lineno, cause) from None


read_titles = partial(_in_batches, _titles)
read_json = partial(_in_batches, _json_objects)
read_xml = partial(_in_batches, _xml_rows)

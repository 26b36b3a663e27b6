"""Read the user's sections, each of which has a few example titles or words."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path

from peakflow.core.names import match
from peakflow.errors import InputError
from peakflow.intake.formats.delimited import read_delimited
from peakflow.intake.reading import InputFile, Options, excerpt
from peakflow.titles.algorithm.text.dictionary import numbered_lines
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import RUN, normalize

# Each section's examples by its name, or a CSV file's bytes or path.
Sections = Mapping[str, Iterable[str]] | bytes | str | PathLike[str] | None

# Far more than sections need. The driver encodes them all.
MAX_EXAMPLES = 50_000
MAX_NAME_CHARACTERS = 100

_COLUMNS = ("section", "example")
_FORMAT = "Write a UTF-8 CSV file with the columns section and example, and one example a row."
# The reader's advice names options of `peakflow load`, which a run does not have.
_LOAD_OPTIONS = re.compile(r" [A-Z][^.]* --.*")


def read_sections(source: Sections) -> dict[str, tuple[str, ...]]:
    """Return each section's examples as plain texts, sorted, so that their order does not matter.

    Names that differ only in letter case or width are one section, under its first spelling. An
    example that has no words, or that stands under two sections, teaches nothing and is left out.
    """
    if source is None:
        return {}
    if not isinstance(source, Mapping | bytes | str | PathLike):
        raise InputError('Give sections as {"name": ["example", ...]}, or as a CSV file\'s path.')
    names: dict[str, str] = {}
    owners: dict[str, set[str]] = defaultdict(set)
    for place, name, example in _pairs(source) if isinstance(source, Mapping) else _rows(source):
        name, text = " ".join(name.split()), plain_text(example)
        if not name:
            raise InputError(f"{place}: the example {excerpt(example)} has no section. Name one.")
        if len(name) > MAX_NAME_CHARACTERS:
            raise InputError(f"{place}: a name has at most {MAX_NAME_CHARACTERS} characters.")
        owners[text].add(names.setdefault(normalize(name), name))
        if len(owners) > MAX_EXAMPLES:
            raise InputError(f"sections holds more than the limit of {MAX_EXAMPLES:,} examples.")
    if not owners:
        raise InputError("sections holds no example. Give a few for each section, or leave it out.")
    sections: dict[str, list[str]] = {name: [] for name in sorted(names.values())}
    for text in sorted(owners):
        if RUN.search(text) and len(owners[text]) == 1:
            sections[owners[text].pop()].append(text)
    if bare := [name for name, texts in sections.items() if not texts]:
        raise InputError(f"sections: {bare[0]!r} has no example with words that is its own alone.")
    return {name: tuple(texts) for name, texts in sections.items()}


def _pairs(sections: Mapping[str, Iterable[str]]) -> Iterator[tuple[str, str, str]]:
    for name, given in sections.items():
        examples = [given] if isinstance(given, str) else list(given)
        if not examples:
            raise InputError(f"sections: {name!r} has no example. Give a few titles or words.")
        yield from (("sections", str(name), str(example)) for example in examples)


def _rows(source: bytes | str | PathLike[str]) -> Iterator[tuple[str, str, str]]:
    if not list(
        numbered_lines(source, "sections")
    ):  # this names a missing file or another encoding
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sections")
        path.write_bytes(source if isinstance(source, bytes) else Path(source).read_bytes())
        try:
            for cells, lines in read_delimited(InputFile(path, Options())):
                columns = (
                    match(each, cells.column_names, "column", path.name) for each in _COLUMNS
                )
                names, examples = (cells.column(each).to_pylist() for each in columns)
                places = (f"sections, line {line}" for line in lines)
                yield from zip(places, names, examples, strict=True)
        except InputError as error:
            raise InputError(f"{_LOAD_OPTIONS.sub('', str(error))} {_FORMAT}") from None

"""Read word lists: the user's, from files as people save them, and the package's own."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path

from peakflow.errors import InputError
from peakflow.titles.algorithm.text.affixes import strip_affixes
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import HAN, normalize
from peakflow.titles.algorithm.text.scripts import runs, simplify

# A file's bytes, its path, or its lines.
Lines = bytes | str | PathLike[str] | Iterable[str] | None

PHRASE_JOINT = "_"
# An error quotes this much of a bad line: enough to find it, without flooding the log.
QUOTED_CHARACTERS = 80

_ARROW = re.compile(r"[-=−–—]+>|[→⟶➔➜➝➞➡⇒⇨]")
_LIST_SEPARATOR = re.compile(r"[,;、|]")
# jieba's own files follow a word with its frequency, its part of speech, or both.
_JIEBA_COLUMNS = re.compile(rf" \d+( [a-z]+)?$|(?<={HAN.pattern}) [a-z]{{1,3}}$")


@dataclass(frozen=True)
class Dictionary:
    """Normalised entries, sorted. An entry of several words is joined by PHRASE_JOINT."""

    words: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    synonyms: tuple[tuple[str, str], ...] = ()
    boilerplate: frozenset[str] = frozenset()  # the affixes that were learnt from the table
    # Models of format 1 know nothing of markup or scripts, and must read titles as they did.
    cleans: bool = True

    def clean(self, title: str) -> str:
        """Return the part of a title that is compared."""
        if not self.cleans:
            return normalize(title)
        return strip_affixes(plain_text(title), self.boilerplate)

    @classmethod
    def read(
        cls, user_dictionary: Lines = None, stop_words: Lines = None, synonyms: Lines = None
    ) -> "Dictionary":
        return cls(
            tuple(sorted(set(_user_words(user_dictionary)))),
            tuple(sorted(set(_stop_words(stop_words)))),
            tuple(sorted(_resolve(list(_synonym_pairs(synonyms))).items())),
        )


def packaged_text(name: str) -> str:
    """Return the text of a file in the package's `data` folder, without its comments."""
    text = files("peakflow.titles.algorithm").joinpath("data", name).read_text("utf-8")
    return re.sub(r"(?m)^#.*", "", text)


def numbered_lines(source: Lines, setting: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, each with its number in the file."""
    if isinstance(source, str | PathLike):
        path = Path(source)
        try:
            source = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"{setting}: cannot read {path} ({error.strerror}). "
                "Give a file's path, or a list of lines."
            ) from error
    if isinstance(source, bytes):
        source = _decode(source, setting).splitlines()
    for number, line in enumerate(() if source is None else source, start=1):
        if "\0" in line:
            raise _not_utf8(setting, number)
        if text := line.replace("\ufeff", "").strip():
            yield number, text


def _decode(content: bytes, setting: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(setting, error.object.count(b"\n", 0, error.start) + 1) from error


def _not_utf8(setting: str, number: int) -> InputError:
    return InputError(f"{setting}, line {number} is not UTF-8 text. Save the file as UTF-8.")


def _malformed(setting: str, number: int, line: str, expected: str) -> InputError:
    quoted = line[:QUOTED_CHARACTERS]
    return InputError(f"{setting}, line {number}: {quoted!r} is malformed. Write {expected}.")


def _entries(source: Lines, setting: str) -> Iterator[tuple[int, str]]:
    for number, line in numbered_lines(source, setting):
        if not line.startswith("#"):
            yield number, unicodedata.normalize("NFKC", line)


def _term(entry: str) -> str:
    return PHRASE_JOINT.join(runs(simplify(normalize(entry))))


def _is_list(entry: str) -> bool:
    return sum(bool(_term(part)) for part in _LIST_SEPARATOR.split(entry)) > 1


def _user_words(source: Lines) -> Iterator[str]:
    for number, line in _entries(source, "user_dictionary"):
        term = _term(_JIEBA_COLUMNS.sub("", normalize(line)))
        if not term or _ARROW.search(line) or _is_list(line):
            raise _malformed("user_dictionary", number, line, "one word or phrase a line")
        yield term


def _stop_words(source: Lines) -> Iterator[str]:
    for number, line in _entries(source, "stop_words"):
        # Published lists hold punctuation too, which is never a word here.
        if term := _term(line):
            if _ARROW.search(line) or _is_list(line):
                raise _malformed("stop_words", number, line, "one word or phrase a line")
            yield term


def _synonym_pairs(source: Lines) -> Iterator[tuple[str, str]]:
    for number, line in _entries(source, "synonyms"):
        sides = [_term(side) for side in _ARROW.split(line)]
        if len(sides) != 2 or not all(sides) or any(map(_is_list, _ARROW.split(line))):
            raise _malformed("synonyms", number, line, "one pair a line, as a→b or a->b")
        yield sides[0], sides[1]


def _resolve(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Map all terms that arrows connect to one term: their chain's end, or a cycle's first."""
    families: dict[str, set[str]] = {}
    for pair in pairs:
        smaller, larger = sorted((families.setdefault(term, {term}) for term in pair), key=len)
        larger |= smaller
        families.update(dict.fromkeys(smaller, larger))
    sources = {source for source, target in pairs if source != target}
    resolved: dict[str, str] = {}
    for term, family in families.items():
        if term not in resolved:
            resolved.update(dict.fromkeys(family, min(family - sources or family)))
    return resolved

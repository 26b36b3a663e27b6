"""A title's affixes: what a separator sets off at either end, bracketed labels and hashtags.

A *bare* affix has no separator. In its name, `REST` stands for the rest of the title.
"""

import re
from functools import lru_cache

from peakflow.titles.algorithm.text.normalization import HAN, RUN

REST = "…"  # which no normalised text holds

_SEPARATOR = re.compile(
    rf"( [-–—·•»~/]+ | ?(?:[|_丨]+|——|--|:+(?!\d\d\b)) ?"
    rf"|(?<={HAN.pattern})[-–—]|[-–—](?={HAN.pattern}))"
)
_LABEL = re.compile(r"【([^【】]+)】|\[([^\[\]]+)\]|\(([^()]+)\)|(?<![a-z0-9])#(\w+)#?")
# Most titles hold none of these characters, and so skip the slower search.
_SIGN = re.compile(r"[-–—·•»~/|_丨:【\[(#]")


def labels(text: str) -> list[str]:
    return [_name(label) for label in _LABEL.finditer(text)]


def ends(text: str) -> list[str]:
    """Return the last and the first part of a text that separators divide."""
    parts = _SEPARATOR.split(text) if _SIGN.search(text) else ()
    return [parts[-1].strip(), parts[0].strip()] if len(parts) > 1 else []


def strip_affixes(text: str, names: frozenset[str]) -> str:
    """Remove the affixes with these names, unless nothing else is there."""
    return split_affixes(text, names)[0] if names and (_SIGN.search(text) or _bare(names)) else text


def split_affixes(text: str, names: frozenset[str]) -> tuple[str, list[str]]:
    """Return the text without the affixes with these names, and those that it held."""
    rest, found = text, list[str]()
    for name, start, end in _bare(names):
        if rest.startswith(start) and rest.endswith(end):
            rest, found = rest.removeprefix(start).removesuffix(end), [*found, name]
    found += [name for name in labels(rest) if name in names]
    rest = _LABEL.sub(lambda label: " " if _name(label) in names else label[0], rest)
    parts = _SEPARATOR.split(rest.strip())
    while len(parts) > 1 and parts[-1].strip() in names:
        *parts, _, last = parts
        found.append(last.strip())
    while len(parts) > 1 and parts[0].strip() in names:
        first, _, *parts = parts
        found.append(first.strip())
    rest = " ".join("".join(parts).split())
    return (rest, found) if found and RUN.search(rest) else (text, [])


@lru_cache(maxsize=4)
def _bare(names: frozenset[str]) -> list[tuple[str, ...]]:
    return [(name, *name.split(REST)) for name in sorted(names) if REST in name]


def _name(label: re.Match[str]) -> str:
    return "".join(label.groups("")).strip()

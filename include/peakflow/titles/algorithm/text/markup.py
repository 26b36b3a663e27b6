"""Take a title's markup off: HTML, links and mentions."""

import html
import re
from html.parser import HTMLParser

from peakflow.titles.algorithm.text.normalization import normalize, shorten
from peakflow.titles.algorithm.text.scripts import simplify

# Most titles hold none of these characters, and so skip the slower search.
_SIGN = re.compile(r"[<&@/]|www\.")
_ENTITY = re.compile(r"&#?\w+;")
# A lone <T> or <double> is part of the text. HTML shows in an end tag, an attribute or a break.
_HTML = re.compile(r"</\w+>|<\w+\s+[\w-]+=|<\w+\s*/>|<br>", re.IGNORECASE)
# HTMLParser raises on marked sections that it does not know.
_MARKED_SECTION = re.compile(r"<!\[(?:CDATA\[)?|\]\]>")
_LINK = re.compile(r"(?:https?://|\bwww\.|\b[a-z0-9.-]{1,40}\.[a-z]{2,3}/)[!-~]*", re.ASCII)
# A Chinese @name ends only at a space or a sign, so a longer run is taken for running text.
_MENTION = re.compile(r"(?:\bRT )?(?<![A-Za-z0-9])@(?:[A-Za-z0-9_]+|[\w-]{1,12}(?![\w-]))")
# UTF-8 that was read as Windows-1252, such as "â€™" for an apostrophe and "Ã©" for "é".
_FOLLOWING = "[\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore") + "]"
_GARBLED = re.compile(f"â€{_FOLLOWING}?|[ÂÃ]{_FOLLOWING}")
_BREAKS = frozenset({"br", "div", "li", "p"})


def plain_text(title: str) -> str:
    """Return a title without markup, normalised and in simplified script, as it is compared."""
    return simplify(normalize(strip_markup(title)))


def strip_markup(title: str) -> str:
    text = _GARBLED.sub(_repaired, shorten(title))
    if not _SIGN.search(text):
        return text
    text = _MARKED_SECTION.sub(" ", _unescape(text))
    if _HTML.search(text):
        text = _TextCollector().text_of(text)
    return _MENTION.sub(" ", _LINK.sub(" ", _unescape(text)))


def _repaired(garbled: re.Match[str]) -> str:
    return garbled[0].encode("cp1252", "ignore").decode("utf-8", "ignore")


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


class _TextCollector(HTMLParser):
    def text_of(self, markup: str) -> str:
        self._parts: list[str] = []
        self.feed(markup)
        self.close()
        return "".join(self._parts)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _BREAKS:
            self._parts.append(" ")

    def handle_data(self, data: str) -> None:
        self._parts.append(data)

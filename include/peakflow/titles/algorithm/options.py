"""Read the settings that shape the topics, and the files that they name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from peakflow.core.limits import MAX_K
from peakflow.errors import InputError
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.affixes import strip_affixes
from peakflow.titles.algorithm.text.boilerplate import with_boilerplate
from peakflow.titles.algorithm.text.dictionary import (
    QUOTED_CHARACTERS,
    Dictionary,
    Lines,
    numbered_lines,
)
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import RUN
from peakflow.titles.algorithm.text.section_examples import read_sections

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.titles.settings import TopicSettings


@dataclass(frozen=True)
class TopicOptions:
    """The settings that shape the topics, with the files that they name."""

    settings: TopicSettings
    dictionary: Dictionary
    initial_centers: tuple[str, ...]
    sections: dict[str, tuple[str, ...]]  # each one's examples, by its name

    @classmethod
    def read(cls, settings: TopicSettings, file_of: Callable[[str], Any]) -> TopicOptions:
        """Read the files that the settings name. `file_of` gives a setting's file, or None."""
        files = map(file_of, ("user_dictionary", "stop_words", "synonyms"))
        centers = _initial_centers(file_of("initial_centers"))
        return cls(settings, Dictionary.read(*files), centers, read_sections(file_of("sections")))

    def __post_init__(self) -> None:
        if self.settings.embedding_model and self.settings.similarity == "terms":
            raise InputError("embedding_model needs similarity=semantic. Drop one of the two.")
        if self.sections:
            self._check_sections()
        named = len(self.initial_centers)
        if named > MAX_K:
            raise InputError(f"initial_centers holds {named} titles; the limit is {MAX_K}.")
        if named and self.settings.k not in (None, named):
            raise InputError(
                f"k is {self.settings.k}, but initial_centers holds {named} titles. Leave k empty."
            )

    @property
    def k(self) -> int | None:
        return len(self.initial_centers) or self.settings.k

    def can_build_on(self, earlier: TopicModel) -> bool:
        """Tell whether a model remembers titles, and was fitted with the same word lists."""
        lists = replace(earlier.dictionary, boilerplate=self.dictionary.boilerplate)
        is_alike = (
            lists == self.dictionary and earlier.embedding_model == self.settings.embedding_model
        )
        return is_alike and len(earlier.state) > 0

    def with_boilerplate(self, texts: list[str], earlier: TopicModel | None) -> TopicOptions:
        """Learn the boilerplate from the sample's plain texts."""
        known = earlier.dictionary.boilerplate if earlier else frozenset()
        dictionary = with_boilerplate(self.dictionary, texts, known)

        def stripped(given: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(strip_affixes(text, dictionary.boilerplate) for text in given)

        sections = {name: stripped(examples) for name, examples in self.sections.items()}
        return TopicOptions(self.settings, dictionary, stripped(self.initial_centers), sections)

    def _check_sections(self) -> None:
        count, k = len(self.sections), self.settings.k
        if self.settings.similarity == "terms":
            raise InputError("sections needs similarity=semantic. Drop one of the two.")
        if self.initial_centers:
            raise InputError("sections and initial_centers both set centres. Drop one of the two.")
        if count > MAX_K:
            raise InputError(f"sections holds {count:,} sections; the limit is {MAX_K:,}.")
        if k and k < count:
            raise InputError(
                f"k is {k}, but there are {count} sections, and each is a topic. "
                "Raise k, or leave it empty."
            )


def _initial_centers(source: Lines) -> tuple[str, ...]:
    """Read the plain texts of an `initial_centers` file."""
    lines: dict[str, int] = {}
    for number, line in numbered_lines(source, "initial_centers"):
        text = plain_text(line)
        if not RUN.search(text):
            raise InputError(
                f"initial_centers, line {number}: {line[:QUOTED_CHARACTERS]!r} has no words. "
                "Write a title a line."
            )
        if lines.setdefault(text, number) != number:
            raise InputError(
                f"initial_centers, line {number} repeats line {lines[text]}. Remove one of them."
            )
    if source is not None and not lines:
        raise InputError("initial_centers holds no title. Write a title a line, or leave it out.")
    return tuple(lines)

"""Name a topic by its keywords, and tell whether an earlier name and subject still fit it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zlib import crc32

from peakflow.titles.algorithm.description.keywords import keywords, stem_of

# The keywords that make a name: enough to tell topics apart, and short enough for a legend.
_NAME_WORDS = 3
_JOINT = " / "
# A word in fewer titles than this describes those titles and not the topic.
_WORD_TITLES = 3
# A name is kept while it matches this share of as many titles as the best keywords do. More renames
# topics whose subject is the same; less keeps a name after the news has moved on.
_STILL_TRUE = 0.55
# A topic has left its subject if its first keywords match under this share of that many titles.
_STILL_ITS_SUBJECT = 0.5


@dataclass(frozen=True)
class TopicWords:
    """The stems of each of a topic's titles of tonight, and its keywords, best first."""

    titles: Sequence[set[str]]
    keywords: Sequence[str]

    def fitting(self, words: Iterable[str]) -> int:
        """Count the titles that have any of the words."""
        stems = set(map(stem_of, words))
        return sum(not stems.isdisjoint(title) for title in self.titles)

    def name(self, earlier: str) -> str:
        """Return the earlier name if it is true tonight, and otherwise a new one."""
        least = _STILL_TRUE * self.fitting(self.keywords[:_NAME_WORDS])
        for name in (earlier, name_of(self._shared())):
            words = words_of(name)
            if words and self.fitting(words) >= least and all(self.fitting([w]) for w in words):
                return name
        return name_of(self.keywords)

    def has_left(self, subject: Sequence[int]) -> bool:
        """Tell whether these titles are about something other than the `subject`'s words.

        A few words match few titles of a broad topic, so it has left only if none matches.
        """
        stems = {stem for stem in set().union(*self.titles) if crc32(stem.encode()) in subject}
        fitting = sum(not stems.isdisjoint(title) for title in self.titles)
        own = self.fitting(self._shared()[:_NAME_WORDS])
        is_narrow = own >= len(self.titles) / 2
        return bool(subject) and (fitting < _STILL_ITS_SUBJECT * own if is_narrow else not fitting)

    def _shared(self) -> list[str]:
        return [word for word in self.keywords if self.fitting([word]) >= _WORD_TITLES]


def name_of(terms: Iterable[str]) -> str:
    """Join the best keywords into a name."""
    return _JOINT.join(keywords(terms)[:_NAME_WORDS])


def subject_of(words: Iterable[str]) -> list[int]:
    """Return keywords as hashes, which a model may keep after their titles have been deleted."""
    return [crc32(stem_of(word).encode()) for word in words]


def words_of(name: str) -> list[str]:
    return name.split(_JOINT) if name else []

"""Say what each topic is about: a name, keywords and a representative title."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from peakflow.titles.algorithm.description.keywords import keywords, read_groups, stem_of
from peakflow.titles.algorithm.description.names import TopicWords
from peakflow.titles.algorithm.text.affixes import split_affixes
from peakflow.titles.algorithm.text.dictionary import Dictionary, packaged_text
from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP, sample_weights
from peakflow.titles.algorithm.text.features import mean_cosine
from peakflow.titles.algorithm.text.markup import plain_text, strip_markup
from peakflow.titles.algorithm.vectors.graph import TitleGraph
from peakflow.titles.algorithm.vectors.space import SimilaritySpace, TitleBlock

# The titles that decide a topic's keywords and representative. More are steadier, and slower.
_MOST_MEMBERS = 500
# The titles that decide whether it is miscellaneous. More would change little.
_COHESION_MEMBERS = 200
# After a change of subject, a topic's name weighs this many times all its words. That halves its
# cosine with other topics, so it gets an earlier id only if it is very like that id's topic.
_NEW_SUBJECT_WEIGHT = 3
# A topic is narrow, and so not miscellaneous, if one keyword is in a third of its rows plus two.
_NARROW_SHARE = 1 / 3
# Any other topic needs cohesion: the sum of its mean title's cosines with its other titles, less
# the usual ones. Chance gives about 1 to a topic of up to so many titles, and less to a larger one.
_CHANCE_TITLES, _LEAST_COHESION = 10, 0.2
# The boilerplate that is listed: little enough to read at a glance.
_LISTED_AFFIXES = 20

_EVERYDAY = frozenset(map(stem_of, packaged_text("everyday_words.txt").split()))


@dataclass(frozen=True)
class Topic:
    """A topic's description. `terms` scores its most distinctive words, best first."""

    size: int
    representative: str
    terms: dict[str, float]
    name: str = ""  # settled at the end of the night
    is_section: bool = False
    miscellaneous: bool = False  # whether its titles have no more in common than chance gives
    has_new_subject: bool = False  # whether it has left the subject of its earlier id tonight

    @property
    def keywords(self) -> list[str]:
        return keywords(self.terms)

    @property
    def signature(self) -> dict[str, float]:
        """Return the words that another night recognises it by. A section's name is one."""
        words = sum(self.terms.values()) or 1.0
        if self.has_new_subject:
            return self.terms | {f"new subject: {self.name}": _NEW_SUBJECT_WEIGHT * words}
        return self.terms | ({f"section: {self.name}": words} if self.is_section else {})


@dataclass(frozen=True)
class TopicSample:
    """A topic's size in rows, and its first `topic_sample_cap` distinct titles by priority."""

    size: int
    titles: list[str]
    block: TitleBlock


def topic_sample_cap(k: int) -> int:
    return min(_MOST_MEMBERS, SAMPLE_CAP // max(k, 1))


def describe(
    space: SimilaritySpace, dictionary: Dictionary, samples: list[TopicSample]
) -> tuple[list[Topic], list[TopicWords]]:
    """Return the topics, which have no names yet, and the words by which names are judged."""
    terms, stemmed = read_groups(dictionary, [s.titles for s in samples], [s.size for s in samples])
    words = list(map(TopicWords, stemmed, map(keywords, terms)))
    is_cohesive = _are_cohesive([titles[:_COHESION_MEMBERS] for titles in stemmed])
    topics = [
        Topic(
            sample.size,
            _representative(space, sample),
            terms[at],
            miscellaneous=not is_cohesive[at] and not _is_narrow(words[at], sample),
        )
        for at, sample in enumerate(samples)
    ]
    return topics, words


def _is_narrow(words: TopicWords, sample: TopicSample) -> bool:
    counts = (words.fitting([word]) for word in words.keywords if stem_of(word) not in _EVERYDAY)
    return max(counts, default=0) / len(words.titles) >= _NARROW_SHARE + 2 / sample.size


def _are_cohesive(stemmed: list[list[set[str]]]) -> list[bool]:
    """Mark the topics whose titles are clearly more like each other than like titles at large."""
    texts = [" ".join(sorted(stems - _EVERYDAY)) for titles in stemmed for stems in titles]
    vectors = TitleGraph(texts, np.ones(len(texts), bool)).tfidf
    usual = mean_cosine(vectors) if len(stemmed) > 1 else 0

    def is_cohesive(start: int, end: int) -> bool:
        cohesion = (end - start - 1) * (mean_cosine(vectors[start:end]) - usual)
        return bool(cohesion >= np.clip(_CHANCE_TITLES / (end - start), _LEAST_COHESION, 1))

    return [is_cohesive(*each) for each in pairwise(accumulate(map(len, stemmed), initial=0))]


def _representative(space: SimilaritySpace, sample: TopicSample) -> str:
    weights = sample_weights(sample.block.weights, sample.size)
    return sample.titles[space.densest(sample.block.points, weights)]


def set_aside(dictionary: Dictionary, samples: Sequence[TopicSample]) -> tuple[int, dict[str, int]]:
    """Estimate the rows with markup, and the rows with each of the commonest boilerplate."""
    marked_up = 0.0
    boilerplate: Counter[str] = Counter()
    for sample in samples:
        weights = sample_weights(sample.block.weights, sample.size).tolist()
        for title, rows in zip(sample.titles, weights, strict=True):
            marked_up += rows * (strip_markup(title) != title)
            for name in split_affixes(plain_text(title), dictionary.boilerplate)[1]:
                boilerplate[name] += rows
    return round(marked_up), {
        name: round(rows) for name, rows in boilerplate.most_common(_LISTED_AFFIXES)
    }

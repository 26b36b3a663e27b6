"""Say what each topic is about: a name, keywords and a representative title."""

from dataclasses import dataclass

from peakflow.titles.algorithm.description.keywords import distinctive_terms, keywords
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP, sample_weights
from peakflow.titles.algorithm.vectors.space import SimilaritySpace, TitleBlock

# The titles that decide a topic's keywords. More would be steadier, and slower to segment.
_MOST_MEMBERS = 2000
# The titles that decide its representative. More would be steadier, in quadratic time.
_DENSITY_MEMBERS = 1000
# A turned topic's new name weighs so many times all its words, which halves its cosine with any
# other. One that has changed slowly still finds its id then, and a chance grouping does not.
_TURN_WEIGHT = 3


@dataclass(frozen=True)
class Topic:
    """A topic's description. `terms` scores its most distinctive words, best first."""

    size: int
    representative: str
    terms: dict[str, float]
    name: str = ""  # settled at the end of the night
    is_section: bool = False
    has_turned: bool = False  # whether it has left the subject of its earlier name tonight

    @property
    def keywords(self) -> list[str]:
        return keywords(self.terms)

    @property
    def signature(self) -> dict[str, float]:
        """What another night recognises it by. A section's name weighs as much as all its words."""
        words = sum(self.terms.values()) or 1.0
        if self.has_turned:
            return self.terms | {f"turned: {self.name}": _TURN_WEIGHT * words}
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
) -> list[Topic]:
    terms = distinctive_terms(dictionary, [s.titles for s in samples], [s.size for s in samples])
    return [
        Topic(sample.size, _representative(space, sample), words)
        for sample, words in zip(samples, terms, strict=True)
    ]


def _representative(space: SimilaritySpace, sample: TopicSample) -> str:
    members = sample.block[:_DENSITY_MEMBERS]
    weights = sample_weights(members.weights, sample.size)
    return sample.titles[space.densest(members.points, weights)]

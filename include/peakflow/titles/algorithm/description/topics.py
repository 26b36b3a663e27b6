"""Say what each topic is about: keywords and a representative title."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from peakflow.titles.algorithm.text.dictionary import PHRASE_JOINT, Dictionary
from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP, sample_weights
from peakflow.titles.algorithm.text.normalization import normalize
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.space import SimilaritySpace, TitleBlock

# The keywords that are shown: few enough to read at a glance.
_KEYWORDS = 10
# The words that are stored to match topics across days. More match more steadily, and take room.
_TERMS = 100
# The titles that decide a topic's keywords. More would be steadier, and slower to segment.
_MOST_MEMBERS = 2000
# The titles that decide its representative. More would be steadier, in quadratic time.
_DENSITY_MEMBERS = 1000
# Above 1, this lets frequency decide where there is no other topic to compare with, as for k = 1.
# More would admit words that are common in every topic.
_FREQUENCY_BONUS = 1.1
# Scores are rounded, so that they are short to store and rounding noise breaks no tie.
_SCORE_DIGITS, _LEAST_SCORE = 5, 1e-5


@dataclass(frozen=True)
class Topic:
    """A topic's description. `terms` scores its most distinctive words, best first."""

    size: int
    representative: str
    terms: dict[str, float]

    @property
    def keywords(self) -> list[str]:
        return [word.replace(PHRASE_JOINT, " ") for word in self.terms][:_KEYWORDS]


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
    shares = [_word_shares(sample.titles, dictionary) for sample in samples]
    rows = sum(sample.size for sample in samples)
    overall: dict[str, float] = defaultdict(float)
    for sample, words in zip(samples, shares, strict=True):
        for word, share in words.items():
            overall[word] += share * sample.size / rows
    return [
        Topic(sample.size, _representative(space, sample), _distinctive_words(words, overall))
        for sample, words in zip(samples, shares, strict=True)
    ]


def _representative(space: SimilaritySpace, sample: TopicSample) -> str:
    members = sample.block[:_DENSITY_MEMBERS]
    weights = sample_weights(members.weights, sample.size)
    return sample.titles[space.densest(members.points, weights)]


def _word_shares(titles: list[str], dictionary: Dictionary) -> dict[str, float]:
    segmented = segment(map(normalize, titles), dictionary)
    counts = Counter(word for title in segmented for word in set(title.split()))
    return {word: count / len(titles) for word, count in counts.items()}


def _distinctive_words(shares: dict[str, float], overall: dict[str, float]) -> dict[str, float]:
    """Score the words that are common in the topic, and more common there than overall."""
    readable = [word for word in shares if len(word) > 1 and not word.isdigit()] or shares
    scores = {
        w: round(shares[w] * math.log(_FREQUENCY_BONUS * shares[w] / overall[w]), _SCORE_DIGITS)
        for w in readable
    }
    best = sorted(scores, key=lambda word: (-scores[word], word))[:_TERMS]
    positive = {word: scores[word] for word in best if scores[word] > 0}
    return positive or dict.fromkeys(best, _LEAST_SCORE)

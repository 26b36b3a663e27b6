"""Count what was set aside before the titles were compared."""

from collections import Counter
from collections.abc import Sequence

from peakflow.titles.algorithm.description.topics import TopicSample
from peakflow.titles.algorithm.text.affixes import split_affixes
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.distinct import sample_weights
from peakflow.titles.algorithm.text.markup import plain_text, strip_markup

# The affixes that are listed: few enough to read at a glance.
_LISTED = 20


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
    return round(marked_up), {name: round(rows) for name, rows in boilerplate.most_common(_LISTED)}

"""Train the stories' scorer. `python -m benchmarks.story_weights DATA` rewrites its weights.

Each labelled feed is drawn in several ways, so that the scorer sees dense feeds and feeds of
one-offs. Each draw is merged by its cosines alone, and every pair of groups that is considered on
the way is an example. So the examples of one feed do not depend on any other feed's labels.
"""

import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from peakflow.titles import algorithm
from peakflow.titles.algorithm.stories.groups import Groups
from peakflow.titles.algorithm.stories.linkage import link
from peakflow.titles.algorithm.stories.scorer import WEIGHTS_FILE, pair_features
from peakflow.titles.algorithm.text.boilerplate import with_boilerplate
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.segmentation import segment

LABELLED = (
    *("news_2014_03", "googlenews", "news_2014_culture", "tweets", "basil"),
    *("zh_affairs", "zh_day_events"),
)


@cache
def segmented(data: Path, name: str) -> pd.DataFrame:
    """Return a feed's distinct titles as `words`, each with its `label` as a number."""
    feed = pd.read_csv(data / "titles" / f"{name}.csv", keep_default_na=False)
    dictionary = with_boilerplate(Dictionary(), list(dict.fromkeys(map(plain_text, feed.title))))
    words = segment(map(dictionary.clean, feed.title), dictionary)
    feed = pd.DataFrame({"words": words, "label": pd.factorize(feed.label, sort=True)[0]})
    return feed[feed.words != ""].drop_duplicates("words")


def draws(data: Path, name: str) -> Iterator[tuple[pd.DataFrame, float]]:
    """Yield versions of a feed, each with its share of the feed's weight in training."""
    feed, random = segmented(data, name), np.random.default_rng(0)

    def cut(*sizes: int) -> pd.DataFrame:
        shuffled = feed.sample(frac=1, random_state=random)
        most = random.choice(sizes, feed.label.max() + 1)[shuffled.label]
        return shuffled[shuffled.groupby("label").cumcount() < most]

    yield feed.sample(min(len(feed), 3000), random_state=random), 3
    for _ in range(6):
        yield cut(1, 1, 3, 5, 8), 0.5
    for _ in range(30):  # tables of a few titles
        few = cut(1, 3, 5)
        yield few[few.label.isin(random.choice(few.label.unique(), random.integers(2, 6)))], 0.02
    for count in (5, 30, 300):  # a flood of one title
        yield pd.concat([cut(1, 3), feed.sample(1, random_state=random).iloc[[0] * count]]), 0.05
    # Samples of several years' headlines stand in for a feed's one-offs.
    others = ("nlpcc2017", "thucnews_10k") if name.startswith("zh") else ("agnews",)
    one_offs = pd.concat(segmented(data, each) for each in others)
    for count in (400, 2500 if name.startswith("zh") else 1200):
        added = one_offs.sample(count, random_state=random).assign(label=-1 - np.arange(count))
        yield pd.concat([cut(1, 3, 5, 10, 30), added]), 2.5


@cache
def examples(data: Path, name: str) -> tuple[np.ndarray, ...]:
    """Return pairs of groups: their features, their share of true pairs, and their weights."""
    parts = []
    for feed, share in draws(data, name):
        features, truth, sizes = _pairs(feed)
        parts.append((features, truth, share * np.sqrt(sizes) / (np.sqrt(sizes).sum() or 1)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _pairs(feed: pd.DataFrame) -> tuple[np.ndarray, ...]:
    # The labels stand in for embeddings, so that the merges add them up.
    titles = Groups.of(feed.words.tolist(), pd.get_dummies(feed.label).to_numpy())
    found = []

    def by_cosine(one: Groups, rows: np.ndarray, other: Groups, others: np.ndarray) -> np.ndarray:
        features, sizes = pair_features(one, rows, other, others), one.sizes[rows]
        same = np.einsum("ij,ij->i", one.embeddings[rows], other.embeddings[others])
        found.append((features, same / (sizes * other.sizes[others]), sizes))
        # This merges down to a low TF-IDF cosine, so that there are wrong merges to learn from.
        return 12 * (features[:, [3, 6]].mean(axis=1) - 0.135)

    link(titles, by_cosine)
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def train(data: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the mean of three networks, as one wider network. Each feed weighs the same."""
    parts = zip(*(examples(data, name) for name in names), strict=True)
    features, truth, weights = map(np.concatenate, parts)
    networks = [_network(features, truth, weights, seed) for seed in range(3)]
    hidden, hidden_bias, output, output_bias = map(np.hstack, zip(*networks, strict=True))
    return {
        "hidden": hidden,
        "hidden_bias": hidden_bias,
        "output": output / len(networks),
        "output_bias": output_bias.mean(),
    }


def _network(features: np.ndarray, truth: np.ndarray, weights: np.ndarray, seed: int) -> tuple:
    random = np.random.default_rng(seed)
    drawn = random.choice(len(truth), 60_000, p=weights / weights.sum())
    features, is_one_story = features[drawn], random.random(len(drawn)) < truth[drawn]
    mean, spread = features.mean(axis=0), features.std(axis=0)
    network = MLPClassifier(
        (16,), alpha=0.2, batch_size=500, learning_rate_init=0.005, max_iter=15, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((features - mean) / spread, is_one_story)
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    shifted = hidden_bias - mean / spread @ hidden
    return hidden / spread[:, None], shifted, output.ravel(), output_bias


if __name__ == "__main__":
    trained = {k: v.round(4).tolist() for k, v in train(Path(sys.argv[1]), LABELLED).items()}
    Path(algorithm.__file__).with_name("data").joinpath(WEIGHTS_FILE).write_text(
        json.dumps(trained).replace("], ", "],\n") + "\n"
    )

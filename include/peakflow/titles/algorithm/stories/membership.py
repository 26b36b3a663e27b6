"""Decide which groups are stories, and which of their titles are members.

Among one-offs, titles that share a name mostly do so by chance, and must meet the strict standard.
A group has a lower one where something else speaks for it.
"""

import numpy as np
from scipy.special import rel_entr

from peakflow.titles.algorithm.stories.evidence import (
    LEAST_TITLES,
    MemberTest,
    Standard,
    term_rates,
)
from peakflow.titles.algorithm.stories.groups import NO_STORY, Groups
from peakflow.titles.algorithm.stories.pool import Pool
from peakflow.titles.algorithm.stories.terms import Kind, TitleTerms, kinds

# A feed is dense if this share of its titles meet the strict standard. A story counts for at most
# the second figure, so that one flood makes no feed dense.
_DENSE_SHARE, _MOST_COUNTED = 0.2, 20
# A word leads a group if this share of its titles have it.
_LEADING_SHARE = 0.7
# A group bursts if its days differ from the feed's by the first Kullback-Leibler divergence, and by
# the second when summed over its titles. For a name that is six titles on one day of seven, since a
# person is in the news for many reasons. For a place or any other word it is twenty in three days.
_NAME_BURST, _OTHER_BURST = (1.4, 11.0), (0.7, 18.0)
# An event breaks on a day on which this many of a group's titles meet the strict standard. The
# group's titles of the days before share a name with the event, and are not about it.
_BREAKING_TITLES = 5
# A group that a rare word leads is about a work, such as a film, if it has this many titles and
# this share of the feed.
_LARGE_TITLES, _LARGE_SHARE = 12, 0.006


def members(
    pool: Pool, terms: TitleTerms, titles: Groups, labels: np.ndarray
) -> tuple[np.ndarray, MemberTest]:
    """Return each title's story or NO_STORY, and the stories' test. `labels` gives its group."""
    groups, rates = titles.merged(labels), term_rates(terms, pool.weights)

    def feed_shares(labels: np.ndarray) -> np.ndarray:
        weights = np.bincount(labels[labels >= 0], pool.weights[labels >= 0])
        return weights / max(pool.weights.sum(), 1)

    def passing(standards: np.ndarray) -> np.ndarray:
        test = MemberTest(groups, rates, feed_shares(labels), standards)
        return test.passes(terms, np.arange(len(terms)), labels)

    is_core = _in_threes(labels, passing(np.full(len(groups), Standard.STRICT)))
    is_dense = _is_dense(labels, is_core, pool.weights)
    onsets = _onsets(_by_day(labels, pool.ages, is_core & (not is_dense)))
    has_subject = is_dense | _are_works(groups) | _burst(groups, _by_day(labels, pool.ages))
    standards = np.select(
        [has_subject, onsets >= 0], [Standard.ONE_WORD, Standard.LENIENT], Standard.STRICT
    )
    is_too_early = (onsets[labels] >= 0) & (pool.ages > onsets[labels])
    is_member = _in_threes(labels, passing(standards) & ~is_too_early)
    is_story = np.bincount(labels, is_member) > 0
    labels = np.where(is_member, (np.cumsum(is_story) - 1)[labels], NO_STORY)
    stories = titles.merged(labels).without_unused_terms()
    rates = rates[np.searchsorted(terms.terms, stories.terms)]
    return labels, MemberTest(stories, rates, feed_shares(labels), standards[is_story])


def _in_threes(labels: np.ndarray, passes: np.ndarray) -> np.ndarray:
    """Unmark the titles of a group in which too few pass."""
    return passes & (np.bincount(labels, passes) >= LEAST_TITLES)[labels]


def _is_dense(labels: np.ndarray, is_core: np.ndarray, weights: np.ndarray) -> bool:
    cores = np.bincount(labels, weights * is_core)
    counted = cores.clip(max=_MOST_COUNTED * weights.max(initial=1)).sum()
    return bool(counted >= _DENSE_SHARE * (counted + weights[~is_core].sum()))


def _by_day(labels: np.ndarray, ages: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
    """Count titles by group and age."""
    counts = np.zeros((labels.max(initial=-1) + 1, ages.max(initial=0) + 1))
    np.add.at(counts, (labels, ages), counted)
    return counts


def _onsets(core_by_day: np.ndarray) -> np.ndarray:
    """Return the age of the day on which each group's event broke, or -1."""
    ages = np.arange(core_by_day.shape[1])
    return np.where(core_by_day >= _BREAKING_TITLES, ages, -1).max(axis=1)


def _are_works(groups: Groups) -> np.ndarray:
    is_large = groups.sizes >= max(_LARGE_TITLES, _LARGE_SHARE * groups.sizes.sum())
    return is_large & _are_led_by(groups, Kind.RARE) & ~_are_led_by(groups, Kind.NAME)


def _burst(groups: Groups, by_day: np.ndarray) -> np.ndarray:
    """Mark the groups whose titles crowd into a few of the feed's days."""
    usual = by_day.sum(axis=0) / max(by_day.sum(), 1)
    divergence = rel_entr(by_day / groups.sizes[:, None], usual).sum(axis=1)
    by_name, by_other = (
        (divergence >= each) & (divergence * groups.sizes >= summed)
        for each, summed in (_NAME_BURST, _OTHER_BURST)
    )
    has_name = _are_led_by(groups, Kind.NAME)
    return (by_name & (has_name | _are_led_by(groups, Kind.RARE))) | (by_other & ~has_name)


def _are_led_by(groups: Groups, kind: Kind) -> np.ndarray:
    return (groups.shares >= _LEADING_SHARE) @ (kinds(groups.terms) == kind)

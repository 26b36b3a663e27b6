"""Describe how the recommendations were ranked, for the report and for the command."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from peakflow.friends.recommendation_summary import (
    LATEST,
    LEARNT,
    MOST_OFFERED,
    ListsSummary,
    Outcome,
    Ranking,
)
from peakflow.report.wording import count, percent

_UNDATED = (
    "this is a past day, and the pairs may be of a later one. "
    "To learn from them, set friends_date_column"
)
_PASSED_OVER = {"duplicates": "duplicate", "self_pairs": "self-pair", "unknown": "unknown id"}
_OUTCOMES = {
    "claimed": "claimed by the result before",
    "recall": "achieved by the result before",
    "offered": "new pairs that it had offered",
}


def search_sentences(result: ListsSummary) -> list[str]:
    if result.search_recall is None:
        return []
    return [
        "The table is wide, so the search for nearest members was approximate: on a sample of "
        f"the users it found {percent(result.search_recall)} of them."
    ]


def ranking_sentences(result: ListsSummary) -> list[str]:
    if why := result.pairs_only_exclude:
        why = _UNDATED if why == "undated" else f"they are {why}"
        return [f"Users get their nearest members, and friendships only exclude: {why}."]
    if not (ranking := result.ranking):
        return []
    said = [_choice(ranking), *_recall(ranking)]
    if result.outcome:
        said += _outcome(result.outcome)
    said += _exposure(ranking)
    if ranking.shared_columns:
        columns = ", ".join(ranking.shared_columns)
        said.append(f"The lists use the columns whose values friends tend to share: {columns}.")
    if ranking.odd_dates:
        said.append(
            f"The dates of {count(ranking.odd_dates, 'pair')} were not believed, and count as the "
            "oldest: too many came from one user or one moment, or they lie in the future."
        )
    counts = ranking.pair_counts
    if passed := [count(counts[key], noun) for key, noun in _PASSED_OVER.items() if counts[key]]:
        said.append(f"Rows of friends_table passed over: {', '.join(passed)}.")
    return said


def figures_by_night(nights: Iterable[Mapping[str, Any] | None]) -> dict[str, list[float]]:
    """List each night's achieved figures and each method's recall, from the nights' `metrics`."""
    outcomes, recalls = defaultdict(list), defaultdict(list)
    for metrics in filter(None, nights):
        for key, name in _OUTCOMES.items():
            if (figure := metrics.get("outcome", {}).get(key)) is not None:
                outcomes[name].append(figure)
            for users, figure in metrics.get("outcome", {}).get(f"{key}_by_friends", {}).items():
                outcomes[f"{name}, for users with {users}"].append(figure)
        for method, recall in metrics.get("recall", {}).items():
            recalls[method].append(recall)
    return outcomes | {method: each for method, each in recalls.items() if len(each) > 1}


def _name(method: str) -> str:
    return "the learnt ranker" if method == LEARNT else method


def _choice(ranking: Ranking) -> str:
    pairs = count(ranking.pair_counts["pairs"], "follow" if ranking.directed else "friendship")
    if ranking.learnt_share < 1:
        pairs = f"{percent(ranking.learnt_share)} of {pairs}"
    if ranking.method == LEARNT:
        return f"Recommendations come from a ranker learnt from {pairs}."
    used = f"Recommendations go by {ranking.method}"
    if LEARNT in ranking.recall:
        return f"{used}: this baseline beat the ranker learnt from {pairs}."
    if ranking.recall:
        return f"{used}, the best baseline: a graph of {pairs} gave too few examples to learn."
    return f"{used}, then nearest members: a graph of {pairs} is too small to learn from."


def _recall(ranking: Ranking) -> Iterator[str]:
    if not ranking.recall:
        return
    recalls = ", ".join(f"{_name(name)} {percent(each)}" for name, each in ranking.recall.items())
    if ranking.hold_out == LATEST:
        yield f"The latest friends, found in the top 10 from the earlier pairs: {recalls}."
    else:
        yield f"Hidden friends found in the top 10: {recalls}."
    if groups := ranking.recall_by_friends.items():
        figures = " and ".join(f"{percent(each)} for users with {users}" for users, each in groups)
        yield f"The published lists find {figures}."
    if ranking.hold_out == LATEST:
        return
    why = (
        "The dates leave too few recent pairs among earlier users to measure on"
        if ranking.dated
        else "To learn from time, set friends_date_column"
    )
    yield f"That is for pairs hidden at random, and overstates the future. {why}."


def _outcome(outcome: Outcome) -> Iterator[str]:
    yield (
        f"The result of {outcome.day} had offered {percent(outcome.offered)} of the pairs that "
        f"{count(outcome.users, 'user')} made since."
    )
    if outcome.recall is not None:
        yield f"Its recall at 10 {_came_to(outcome.recall, outcome.claimed)}."
    for users, recall in outcome.recall_by_friends.items():
        claimed = outcome.claimed_by_friends.get(users)
        yield f"For users with {users}, it {_came_to(recall, claimed)}."


def _came_to(recall: float, claimed: float | None) -> str:
    claim = "" if claimed is None else f", where it had claimed {percent(claimed)}"
    return f"came to {percent(recall)}{claim}"


def _exposure(ranking: Ranking) -> Iterator[str]:
    yield f"{percent(ranking.coverage)} of the users are recommended to someone."
    if ranking.top_share and ranking.exposure:
        cap = (
            "The run's own recall is from before the cap of max_exposure"
            if ranking.max_exposure
            else "max_exposure caps that"
        )
        yield (
            f"The {MOST_OFFERED} most offered hold {percent(ranking.top_share)} of all places, and "
            f"one is in {count(ranking.exposure, 'list')}. {cap}."
        )

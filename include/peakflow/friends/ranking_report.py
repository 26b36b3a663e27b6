"""What the report and the command say of how the recommendations were ranked."""

from peakflow.friends.summaries import (
    COMMON_FRIENDS,
    LEARNT,
    MOST_PAIRS,
    MOST_POPULAR,
    NEAREST,
    Ranking,
    RecommendSummary,
)
from peakflow.report.wording import count, percent

_NAMES = {
    LEARNT: "the learnt ranker",
    COMMON_FRIENDS: "common friends",
    MOST_POPULAR: "most popular",
}
_EXCLUSIONS = {
    "undated": "this is a past day, and the pairs may be of a later one. "
    "To learn from them, set friends_date_column",
    "too many": f"friends_table has more than {MOST_PAIRS:,} rows",
}
_PASSED_OVER = {"duplicates": "duplicate", "self_pairs": "self-pair", "unknown": "unknown id"}


def search_sentences(result: RecommendSummary) -> list[str]:
    if result.search_recall is None:
        return []
    return [
        "The table is wide, so the search for nearest members was approximate: on a sample of "
        f"the users it found {percent(result.search_recall)} of them."
    ]


def ranking_sentences(result: RecommendSummary) -> list[str]:
    if result.pairs_only_exclude:
        why = _EXCLUSIONS[result.pairs_only_exclude]
        return [f"Users get their nearest members, and friendships only exclude: {why}."]
    if not (ranking := result.ranking):
        return []
    said = [_choice(ranking)]
    if ranking.recall:
        recalls = (f"{_NAMES[name]} {percent(recall)}" for name, recall in ranking.recall.items())
        said.append(f"Hidden friends found in the top 10: {', '.join(recalls)}.")
    said.append(f"{percent(ranking.coverage)} of the users are recommended to someone.")
    if ranking.newcomers != NEAREST:
        said.append("Users with no friend get such lists too, as they beat nearest members.")
    counts = ranking.pair_counts
    if passed := [count(counts[key], noun) for key, noun in _PASSED_OVER.items() if counts[key]]:
        said.append(f"Rows of friends_table passed over: {', '.join(passed)}.")
    return said


def _choice(ranking: Ranking) -> str:
    pairs = count(ranking.pair_counts["pairs"], "friendship")
    if ranking.method == LEARNT:
        return f"Recommendations come from a ranker learnt from {pairs}."
    used = f"Recommendations go by {_NAMES[ranking.method]}"
    if LEARNT in ranking.recall:
        return f"{used}: this baseline beat the ranker learnt from {pairs}."
    if ranking.recall:
        return f"{used}, the better baseline: a graph of {pairs} gave too few examples to learn."
    return f"{used}, then nearest members: a graph of {pairs} is too small to learn from."

"""Hold back a result whose recommendations have collapsed since the last one."""

import math
from collections.abc import Mapping
from typing import Any

from peakflow.summaries import Gate

_OVERRIDE = "min_list_quality=0"
# The metrics that must be equal for the figures of two results to be comparable.
_SETUP = "hold_out", "directed", "list_length", "max_exposure"
# A small site's recall is measured on few users, so a fall must exceed so many standard errors.
_STANDARD_ERRORS = 3


def recommendation_gates(
    now: Mapping[str, Any], before: Mapping[str, Any], least_share: float
) -> list[Gate]:
    """Compare the recall and the coverage in the `metrics` of this result and of the last one."""
    names = "Recall of the recommendations", "Coverage of the recommendations"
    if not now.get("recall"):
        if not (before.get("recall") and now.get("pair_counts")):
            return []
        # Too few pairs are left to measure it, as when a reload has changed the users' ids.
        pairs, last = (each["pair_counts"]["pairs"] for each in (now, before))
        finding = f"only {pairs:,} pairs join two users, and {last:,} did in the last result"
        has_collapsed = pairs < least_share * last
        return [Gate(names[0], "failed" if has_collapsed else "not applied", finding, _OVERRIDE)]
    if not before.get("recall") or any(now.get(key) != before.get(key) for key in _SETUP):
        why = "no earlier result has measured it in the same way"
        return [Gate(name, "not applied", why, _OVERRIDE) for name in names]

    def gate(name: str, figure: float, last: float, noise: float) -> Gate:
        passes = figure >= least_share * last or last - figure <= noise
        finding = (
            f"it is {figure:.1%}, and was {last:.1%} in the last result "
            f"(at least {least_share:.0%} of that needed)"
        )
        return Gate(name, "passed" if passes else "failed", finding, _OVERRIDE)

    recall, last_recall = (each["recall"][each["method"]] for each in (now, before))
    error = math.sqrt(last_recall * (1 - last_recall) / now["measured_users"])
    return [
        gate(names[0], recall, last_recall, _STANDARD_ERRORS * error),
        gate(names[1], now["coverage"], before["coverage"], 0),
    ]

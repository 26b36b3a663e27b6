"""The friendships among the sample users: circles of friends, and a few very popular users."""

from datetime import date

import numpy as np
import pyarrow as pa

from peakflow.samples.community import users

_PAIRS_A_USER = 6  # so that a user has a dozen friends, on average
_CIRCLE = 120  # users in a circle, on average
_WITHIN_CIRCLE = 0.75  # the share of invitations that stay in the circle
_TAIL = 1.6  # the Pareto index of how sociable users are; real sites have about 1 to 2
_SPARE_INVITATIONS = 1.8  # since many repeat a pair
_ACTIVE_DAYS = 2.0  # the mean time from the start of a user's active period to a friendship


def friendships(rows: int, seed: int, last_day: date) -> pa.Table:
    """Generate id, friend_id and created_at, once for each pair, among the same seed's `users`."""
    people, random = users(rows, seed, last_day), np.random.default_rng([seed, 1])
    reputation = people["reputation"].fill_null(1).to_numpy()
    sociability = (1 + random.pareto(_TAIL, rows)) * np.log(reputation + 10)
    wanted = rows * _PAIRS_A_USER
    first, second = _invitations(sociability, round(wanted * _SPARE_INVITATIONS), random)
    codes = np.sort((np.minimum(first, second) * rows + np.maximum(first, second))[first != second])
    codes = random.permutation(codes[np.diff(codes, prepend=-1) != 0])[:wanted]
    earlier, later = np.divmod(np.sort(codes), rows)  # ids rise with the time of joining

    end = np.datetime64(last_day, "D") + np.timedelta64(86_399, "s")
    ages = (end - people["created_at"].to_numpy()).astype(float)
    made = end - _ages_of_pairs(ages, earlier, later, random).astype("timedelta64[s]")
    ids = people["id"].to_numpy()
    return pa.table({"id": ids[earlier], "friend_id": ids[later], "created_at": made})


def _ages_of_pairs(
    ages: np.ndarray, earlier: np.ndarray, later: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return each friendship's age in seconds, given the users' `ages` in seconds.

    A friendship is made in an active period of one of its users. So a user's recent activity, and
    that of the user's circle, predicts who will make friends next.
    """
    active_since = random.uniform(0, ages)
    inviter = np.where(active_since[earlier] < ages[later], earlier, later)
    drawn = active_since[inviter] - random.exponential(_ACTIVE_DAYS * 86_400, len(later))
    return np.where(drawn >= 0, drawn, random.uniform(0, ages[later]))  # none is in the future


def _invitations(
    sociability: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw both users of each invitation by sociability, in a degree-corrected block model."""
    rows = len(sociability)
    shuffled = random.permutation(rows)  # each circle is a range of positions in this order
    borders = np.unique([0, *random.integers(rows, size=rows // _CIRCLE), rows])
    cumulative = np.append(0, np.cumsum(sociability[shuffled]))

    def draw_position(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return cumulative[1:-1].searchsorted(random.uniform(cumulative[low], cumulative[high]))

    first = np.sort(draw_position(np.zeros(count, int), np.full(count, rows)))
    circle = borders.searchsorted(first, side="right") - 1
    within = random.random(count) < _WITHIN_CIRCLE
    second = draw_position(borders[circle] * within, np.where(within, borders[circle + 1], rows))
    return shuffled[first], shuffled[second]

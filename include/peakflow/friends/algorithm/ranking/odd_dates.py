"""Find the pairs whose dates are implausible, such as those of a spam burst or a bulk import.

The newest pairs choose the method, give the reported recall and decide who is popular now. So no
single user or moment may supply a large part of them. Pairs marked as odd stay in the graph, but
they count as the oldest, like pairs without a date.
"""

import time

import numpy as np

from peakflow.friends.algorithm.ranking import clock
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.pairs import pack, unpack

# One user or one moment may supply this share of the pairs that the site makes meanwhile.
_LARGEST_SHARE = 0.25
# Real users add many friends at once too, so a burst needs half a window's pairs, clipped to these.
LEAST_BURST, _SURE_BURST = 50, 250
# A moment is this share of the time in which the older half of the pairs were made.
_MOMENT = 0.002
_STRAY_DATES = 0.05  # the share of the oldest dates that is ignored when that time is measured
# A site that dates its pairs by the day or the month has only large moments. So an odd moment must
# also be this many times as large as the site's usual one.
_TIMES_THE_USUAL = 10
_DAY = 86_400  # a time that is written without its zone may seem up to a day ahead


def odd_dates(pairs: Graph, times: np.ndarray, directed: bool) -> np.ndarray:
    """Mark the entries of `pairs` whose `times` are odd. Both entries of a friendship agree."""
    entries_a_pair, window = 1 if directed else 2, clock.WINDOW * len(times)
    least = LEAST_BURST * entries_a_pair
    burst = int(np.clip(window / 2, least, _SURE_BURST * entries_a_pair))
    # The earliest time may be that of a bulk import, and its pairs are the oldest already.
    is_later = times > times.min(initial=np.inf)
    if not is_later.any():
        return is_later
    most = max(_LARGEST_SHARE * window, least)
    return is_later & (_in_odd_moment(times, times[is_later], most) | _in_burst(pairs, burst))


def _in_odd_moment(times: np.ndarray, later: np.ndarray, most: float) -> np.ndarray:
    """Mark the times in a moment with too many entries, and those in the future."""
    sample = clock.sorted_sample(later)
    start, middle = np.quantile(sample, [_STRAY_DATES, 0.5], method="lower")
    if not (span := middle - start):
        return np.zeros(len(times), bool)
    # If most times seem to lie in the future, they are numbers in another unit than seconds.
    tomorrow = time.time() + _DAY
    is_odd = (times > tomorrow) & (middle < tomorrow)

    length = _MOMENT * span
    moments, sizes = np.unique(np.floor(sample / length), return_counts=True)
    usual = np.median(np.repeat(sizes, sizes))
    crowded = moments[sizes > max(_TIMES_THE_USUAL * usual, most * len(sample) / len(later))]
    return is_odd | np.isin(np.floor(times / length), crowded) if len(crowded) else is_odd


def _in_burst(pairs: Graph, burst: int) -> np.ndarray:
    """Mark a user's runs of `burst` entries that are too large a share of all made meanwhile."""
    assert pairs.ticks is not None
    is_odd = np.zeros(len(pairs.friends), bool)
    is_busy = pairs.degrees + np.bincount(pairs.friends, minlength=len(pairs)) >= burst
    own = np.flatnonzero(np.repeat(is_busy, pairs.degrees))
    incoming = np.flatnonzero(is_busy[pairs.friends])
    entries = np.append(own, incoming)
    users = np.append(pairs.starts.searchsorted(own, "right") - 1, pairs.friends[incoming])
    stamps = pack(users, pairs.ticks[entries])
    order = stamps.argsort()
    entries, stamps = entries[order], stamps[order]
    # Each entry opens a run, which holds the entries from `firsts` up to `ends`.
    firsts = stamps.searchsorted(stamps)
    lasts = np.minimum(firsts + burst, len(stamps)) - 1
    ends, (users, ticks) = stamps.searchsorted(stamps[lasts], "right"), unpack(stamps)
    before = np.append(0, np.bincount(pairs.ticks).cumsum())
    meanwhile = before[ticks[lasts] + 1] - before[ticks]
    is_run = (users == users[lasts]) & (ends - firsts >= burst)
    is_burst = is_run & (ends - firsts > _LARGEST_SHARE * meanwhile)
    covered_until = np.maximum.accumulate(np.where(is_burst, ends, 0))
    is_odd[entries[np.arange(len(entries)) < covered_until]] = True
    return is_odd

"""Share out the places in the lists, so that nobody is in more than `max_exposure` of them."""

from collections.abc import Callable

import numpy as np

from peakflow.friends.algorithm.ranking.pairs import pack

# Offers are admitted in this many batches, best first. More come nearer to taking them one by one.
_BATCHES = 64


def admit(rows: np.ndarray, others: np.ndarray, wanted: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Admit offers, best first, while the list has a free place and the offered user has room.

    The admitted offers are subtracted from `wanted` and `room`, in place.
    """
    admitted = np.zeros(len(rows), bool)
    for pending in np.array_split(np.arange(len(rows)), _BATCHES):
        while len(pending := pending[(wanted[rows[pending]] > 0) & (room[others[pending]] > 0)]):
            taken = _firsts(_firsts(pending, rows, wanted), others, room)
            admitted[taken] = True
            np.subtract.at(wanted, rows[taken], 1)
            np.subtract.at(room, others[taken], 1)
            pending = pending[~admitted[pending]]
    return admitted


def fill(
    wanted: np.ndarray,
    room: np.ndarray,
    allows: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the lists that are still short with any users who have room and pass `allows`.

    Each list starts at a different position among the users with room, and takes them in order.
    """
    rows, others = np.empty((2, 0), int)
    reach = wanted.max(initial=0)
    while len(short := np.flatnonzero(wanted)) and len(with_room := np.flatnonzero(room > 0)):
        steps = np.arange(min(reach, len(with_room)))[:, None]
        places = (steps + np.arange(len(short)) * len(with_room) // len(short)) % len(with_room)
        asking, offered = np.tile(short, len(steps)), with_room[places.ravel()]
        new = ~np.isin(pack(asking, offered), pack(rows, others)) & allows(asking, offered)
        asking, offered = asking[new], offered[new]
        taken = admit(asking, offered, wanted, room)
        rows, others = np.append(rows, asking[taken]), np.append(others, offered[taken])
        if reach >= len(with_room):
            break
        reach *= 2
    return rows, others


def _firsts(offers: np.ndarray, owners: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Keep each owner's first offers, up to its limit."""
    offers = offers[np.argsort(owners[offers], kind="stable")]
    owner = owners[offers]
    return np.sort(offers[np.arange(len(owner)) - owner.searchsorted(owner) < limits[owner]])

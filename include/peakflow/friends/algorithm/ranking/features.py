"""What the ranker is told of a user and a candidate."""

from itertools import combinations, starmap

import numpy as np

from peakflow.friends.algorithm.ranking.candidates import (
    STANDARD_COUNT,
    CandidateTable,
    nearest_needed,
)
from peakflow.friends.algorithm.ranking.community import Community

# So many profile columns are also compared one by one. More would be learnt by heart on a small
# graph.
_COMPARED_COLUMNS = 8
# Each sum is given as log(sum + floor). The floor is about what one weak path adds.
_FLOORS = {
    "common": 1,
    "adamic_adar": 0.3,
    "allocation": 0.01,
    "embedded": 0.05,
    "three_steps": 0.02,
}
_DISTANCE_FLOOR = 0.1  # in spreads of a column; nearer profiles count as much the same


def pair_features(community: Community, candidates: CandidateTable) -> np.ndarray:
    """Return an array by feature, user and candidate."""
    users, others = candidates.users[:, None], candidates.others
    common, friends_degree = candidates.common, community.friends_degree
    own_degree, their_degree = (community.graph.degrees[each] for each in (users, others))
    own, theirs = (_columns(community.profiles, each) for each in (users, others))
    own_circle, their_circle = (
        _columns(community.friends_profile, each) for each in (users, others)
    )
    features = [
        *(np.log(getattr(candidates, name) + floor) for name, floor in _FLOORS.items()),
        _share_of_best(candidates.adamic_adar),
        _share_of_best(candidates.three_steps),
        common / np.maximum(np.minimum(own_degree, their_degree), 1),  # overlap
        common / np.maximum(own_degree + their_degree - common, 1),  # Jaccard
        np.log1p(own_degree),
        np.log1p(their_degree),
        1 / (1 + own_degree),
        1 / (1 + their_degree),
        friends_degree[users],
        friends_degree[others],
        # A long list has more nearest members, but the ranker learnt what the first few are worth.
        candidates.is_nearest & (np.arange(others.shape[1]) < nearest_needed(STANDARD_COUNT)),
        community.usable[users] & community.usable[others],
        *starmap(_log_distance, combinations((own, own_circle, theirs, their_circle), 2)),
        *np.abs(own[:_COMPARED_COLUMNS] - theirs[:_COMPARED_COLUMNS]),
    ]
    return np.stack(np.broadcast_arrays(*features), dtype=np.float32)


def _columns(profiles: np.ndarray, users: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(profiles.take(users, axis=0), -1, 0))


def _share_of_best(sums: np.ndarray) -> np.ndarray:
    best = sums.max(axis=1, keepdims=True)
    return np.sqrt(sums / np.where(best > 0, best, 1))


def _log_distance(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    # Column by column, as NumPy's own sum would choose its order by the shape of the batch.
    squares = sum(np.square(this - that) for this, that in zip(these, those, strict=True))
    return np.log(np.sqrt(squares) + _DISTANCE_FLOOR)

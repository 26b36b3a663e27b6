"""Tables to test on, and slow, plain answers that compare all pairs."""

import numpy as np
from scipy.spatial.distance import cdist


def blobs(rows, columns=2, seed=0):
    """Three round groups, 20 standard deviations apart, and each row's group."""
    random = np.random.default_rng(seed)
    groups = random.integers(3, size=rows)
    return random.normal(size=(rows, columns)) + 20 * groups[:, None], groups


def counts(rows, columns=3, seed=0):
    """Skewed whole numbers, as on a real site: many equal rows and many equal distances."""
    random = np.random.default_rng(seed)
    values = np.floor(random.lognormal(0, 1.2, size=(rows, columns)))
    values[:, 0] += 100 * (random.random(rows) < 0.4)
    return values


def classify(points, labels, schedule):
    """The loop, from the labels of the cores. Returns the labels and the thresholds used."""
    labels, used = labels.copy(), [0]
    while (left := np.flatnonzero(labels < 0)).size:
        distance = cdist(points[left], points[labels >= 0])
        gaps = distance.min(axis=1)
        nearest = np.where(distance == gaps[:, None], labels[labels >= 0], 10**6).min(axis=1)
        fitting = [value for value in schedule if value > used[-1] and (gaps <= value).any()]
        used.append(min(fitting, default=schedule[-1]))
        if not (gaps <= used[-1]).any():
            break
        labels[left] = np.where(gaps <= used[-1], nearest, -1)
    return labels, used[1:]


def check_recommendations(offers, points, labels, count, known=()):
    """`offers` has the columns id, friend_id, position and distance, with row numbers as ids."""
    true = cdist(points, points)
    true[(labels[:, None] != labels) | (labels < 0)] = np.inf
    np.fill_diagonal(true, np.inf)
    for one, other in known:
        true[one, other] = true[other, one] = np.inf
    best = np.sort(true, axis=1)[:, :count]
    users, places = np.nonzero(best < np.inf)
    offers = offers.sort_values(["id", "position"])
    assert offers["id"].tolist() == users.tolist()
    assert offers["position"].tolist() == (places + 1).tolist()
    assert not offers.duplicated(["id", "friend_id"]).any()
    np.testing.assert_allclose(offers["distance"], best[users, places], rtol=1e-12)
    np.testing.assert_allclose(offers["distance"], true[users, offers["friend_id"]], rtol=1e-12)

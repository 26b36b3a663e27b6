"""The users of a made-up question-and-answer site."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from peakflow.samples.month import creation_times

_ROWS_PER_NULL = 2500
_COUNT_NOISE = 0.2  # the spread of each count's logarithm, around the user's activity


@dataclass(frozen=True)
class Persona:
    """A type of user, with its share of all users and its typical counts."""

    share: float
    start: int  # reputation on joining: 1, or 101 for a member of a sister site
    praise: float  # votes received, each worth 5 or 10 points
    up_votes: float
    down_votes: float
    views: float
    spread: float  # the standard deviation of the logarithm of their activity


_PERSONAS = {
    "passer-by": Persona(0.38, 1, 0, 0, 0, 0.35, 0.9),
    "neighbour": Persona(0.27, 101, 0.05, 0.7, 0, 0.25, 1.0),
    "asker": Persona(0.20, 11, 2, 0.3, 0, 2, 0.45),
    "regular": Persona(0.12, 101, 50, 40, 0.6, 30, 0.3),
    "veteran": Persona(0.03, 101, 1100, 700, 50, 800, 0.5),
}


def users(rows: int, seed: int, last_day: date) -> pa.Table:
    """Generate users with skewed counts and many equal rows.

    The columns are id, reputation, up_votes, down_votes, views and created_at.
    """
    random = np.random.default_rng(seed)
    personas = list(_PERSONAS.values())
    chosen = random.choice(len(personas), rows, p=[persona.share for persona in personas])

    def trait(name: str) -> np.ndarray:
        return np.array([getattr(persona, name) for persona in personas])[chosen]

    activity = random.lognormal(0, trait("spread"))

    def count(name: str) -> np.ndarray:
        return random.poisson(trait(name) * activity * random.lognormal(0, _COUNT_NOISE, rows))

    praise = count("praise")
    features = {"reputation": trait("start") + 5 * (praise + random.binomial(praise, 0.5))}
    features |= {name: count(name) for name in ("up_votes", "down_votes", "views")}
    gaps = np.zeros((rows, len(features)), bool)
    unlucky = random.choice(rows, rows // _ROWS_PER_NULL, replace=False)
    gaps[unlucky, random.integers(len(features), size=len(unlucky))] = True
    return pa.table(
        {"id": np.arange(1, rows + 1)}
        | {name: pa.array(features[name], mask=gaps[:, at]) for at, name in enumerate(features)}
        | {"created_at": creation_times(rows, last_day, random)}
    )

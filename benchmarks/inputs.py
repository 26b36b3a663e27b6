"""Large seeded tables, in the benchmark's own SQLite database."""

from datetime import date
from functools import cache

import numpy as np
import pyarrow as pa

from peakflow import samples
from peakflow.cli.embedded import home
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from peakflow.titles.settings import TitleTopicsSettings

BLOBS = 8
_SEED, _DAY = 7, date(2026, 1, 1)


def database_url() -> str:
    return f"sqlite:///{home()}/peakflow.db"


def blobs(rows: int, columns: int = 4) -> np.ndarray:
    """Distinct rows in normal groups of unequal size and spread."""
    random = np.random.default_rng(_SEED)
    centers, spreads = random.uniform(0, 30, (BLOBS, columns)), random.uniform(0.7, 1.5, BLOBS)
    group = random.choice(BLOBS, rows, p=random.dirichlet(np.full(BLOBS, 5)))
    return centers[group] + random.normal(size=(rows, columns)) * spreads[group, None]


def load(name: str, rows: pa.Table) -> str:
    load_rows(connect(database_url()), name, rows)
    return name


@cache
def distinct_users(rows: int) -> FriendGroupsSettings:
    columns = dict(zip(FriendGroupsSettings().feature_columns, blobs(rows).T, strict=True))
    name = load(f"distinct_{rows}", pa.table({"id": np.arange(rows), **columns}))
    return FriendGroupsSettings(table=name, output=name, scale="none")


@cache
def equal_users(rows: int) -> FriendGroupsSettings:
    """Counts as a site has them, with many equal rows."""
    name = load(f"equal_{rows}", samples.users(rows, _SEED, _DAY).drop_columns("created_at"))
    return FriendGroupsSettings(table=name, output=name, scale="log")


def wide_users(rows: int, width: int) -> FriendGroupsSettings:
    columns = {f"x{at}": column for at, column in enumerate(blobs(rows, width).T)}
    name = load(f"wide_{rows}", pa.table({"id": np.arange(rows), **columns}))
    return FriendGroupsSettings(table=name, output=name, feature_columns=tuple(columns))


@cache
def titles(rows: int) -> TitleTopicsSettings:
    name = load(f"titles_{rows}", samples.titles(rows, _SEED, _DAY).drop_columns("created_at"))
    return TitleTopicsSettings(table=name, output=name, k=50)

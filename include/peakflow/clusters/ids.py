"""Assigning stable ids to clusters, for publishing, the estimators and the stories alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from peakflow.clusters.matching import match

# A cluster is compared with those of this many nights, so a weekly topic gets its id back. More
# nights would give more ids to clusters that are alike only by chance.
REACH = 7

# Scores earlier signatures (rows) against later ones (columns), from 0 to 1. It may be sparse.
Similarity = Callable[[Sequence[Any], Sequence[Any]], Any]


@dataclass(frozen=True)
class KnownClusters:
    """One result's stable ids, each with the signature by which its cluster is recognised."""

    ids: list[int]
    signatures: list[Any]


def stable_ids(
    continues: Sequence[int | None],
    signatures: Sequence[Any],
    known: Iterable[KnownClusters],
    similarity: Similarity,
    unused: Iterator[int],
    next_day: KnownClusters | None = None,
) -> list[int]:
    """Return each cluster's stable id.

    A cluster keeps the id that a warm start says it `continues`. Otherwise it takes the id of a
    cluster like it, from the first of the `known` results that has one. The rest get `unused` ids.
    """
    ids = list(continues)
    if len({*ids} - {None}) < len(ids) - ids.count(None):
        raise RuntimeError("Two clusters of the result claim one stable id.")
    if next_day and None in ids:
        _follow_splits(ids, signatures, next_day, similarity)
    for result in known:
        unmatched, taken = [at for at, id in enumerate(ids) if id is None], set(ids)
        if not unmatched:
            break
        if free := [at for at, id in enumerate(result.ids) if id not in taken]:
            alike = similarity(
                [result.signatures[at] for at in free], [signatures[at] for at in unmatched]
            )
            for at, old in zip(unmatched, match(alike), strict=True):
                ids[at] = None if old is None else result.ids[free[old]]
    return [next(unused) if id is None else id for id in ids]


def _follow_splits(
    ids: list[int | None],
    signatures: Sequence[Any],
    next_day: KnownClusters,
    similarity: Similarity,
) -> None:
    """Where a cluster has split, leave its id with the part that has it on the next day."""
    if not next_day.ids:
        return
    origins = match(similarity(next_day.signatures, signatures))
    holders = {id: at for at, id in enumerate(ids)}
    for at, old in enumerate(origins):
        if old is not None and ids[at] is None and (id := next_day.ids[old]) in holders:
            ids[holders[id]], ids[at] = None, id


@dataclass(frozen=True)
class IdRegistry:
    """The clusters of an estimator's last nights, newest first, which stand in for the ledger."""

    nights: list[KnownClusters] = field(default_factory=list)
    next_id: int = 1

    @property
    def ids(self) -> list[int]:
        """Return the stable ids of the last night, by cluster number."""
        return self.nights[0].ids if self.nights else []

    def after(
        self, continues: Sequence[int | None], signatures: Sequence[Any], similarity: Similarity
    ) -> "IdRegistry":
        """Return the registry with one more night."""
        unused = count(self.next_id)
        ids = stable_ids(continues, signatures, self.nights, similarity, unused)
        nights = [KnownClusters(ids, list(signatures)), *self.nights]
        return IdRegistry(nights[:REACH], next(unused))

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "IdRegistry":
        """Rebuild a registry from the output of `dataclasses.asdict`."""
        return cls([KnownClusters(**each) for each in fields["nights"]], fields["next_id"])

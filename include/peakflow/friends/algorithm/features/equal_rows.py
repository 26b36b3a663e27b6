"""Collapse equal rows. In a table of counts, most rows are repeats."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class EqualRows:
    """The sets of equal rows, in rising order of their values."""

    order: np.ndarray  # the rows, set by set
    starts: np.ndarray  # where each set begins in `order`
    sizes: np.ndarray
    of_row: np.ndarray  # each row's set

    @classmethod
    def of(cls, rows: np.ndarray, keys: np.ndarray | None = None) -> "EqualRows":
        """Group the rows. Within a set they are ordered by their `keys`, or else as given."""
        columns = list(rows.T[::-1])
        order = np.lexsort(columns if keys is None else [keys, *columns])
        opens = np.arange(len(rows)) == 0
        for column in columns:
            ordered = column[order]
            missing = np.isnan(ordered)
            # Two missing values count as equal.
            opens[1:] |= (ordered[1:] != ordered[:-1]) & ~(missing[1:] & missing[:-1])
        of_row = np.empty(len(rows), dtype=np.intp)
        of_row[order] = np.cumsum(opens) - 1
        starts = np.flatnonzero(opens)
        return cls(order, starts, np.diff(starts, append=len(rows)), of_row)

    @property
    def firsts(self) -> np.ndarray:
        """The first row of each set."""
        return self.order[self.starts]

"""Where a cluster comes from, after a night that built on the one before."""

from dataclasses import dataclass, field


@dataclass
class Lineage:
    """A cluster's ties to the earlier clusters, by their labels."""

    continues: int | None = None
    split_from: int | None = None
    absorbed: list[int] = field(default_factory=list)

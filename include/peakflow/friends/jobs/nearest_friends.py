"""Each member's nearest members of the same group, exactly, block by block.

1. Each block finds how far its members must look, and asks the other blocks within that radius.
2. Those blocks send back, as visitors, the rows that might be offered.
3. Each block answers for its own members, from them and its visitors.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StructType

from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.recommendation.rings import Recommendations, TieBreakingNeighbors
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.spark.arrow_rows import ArrowRows


def nearest_friends(space: PartitionedSpace, members: DataFrame, count: int) -> ArrowRows:
    """`members` has `id`, the features, `group_id`, `key`, `eligible`, `friends` and `block`."""
    frames = [members.selectExpr("*", "true AS resident")]
    if space.blocks.count > 1:
        visitors = _visitors(space, members, count).selectExpr("*", "false AS resident")
        frames.append(visitors.withColumn("friends", no_friends(members)))
    return space.by_block(frames, partial(_offer, space, count), offers_schema(members.schema))


def no_friends(members: DataFrame) -> Column:
    """An empty list. Not NULL: Spark takes quadratic time to hand a run of NULL lists to Arrow."""
    return F.array().cast(ArrayType(members.schema["id"].dataType))


def offers_schema(members: StructType) -> StructType:
    kind = members["id"].dataType
    ids = StructType().add("id", kind).add("friend_id", kind)
    return ids.add("position", "integer").add("distance", "double")


def _visitors(space: PartitionedSpace, members: DataFrame, count: int) -> DataFrame:
    fields = [f"{name} double" for name in space.names]
    fields += ["group_id int", "origin int", "need long", "radius double", "block int"]
    requests = space.in_blocks([members], partial(_request, space, count), ", ".join(fields))
    hosts = members.drop("friends")
    return space.in_blocks([hosts, requests], partial(_visit, space, hosts.columns), hosts.schema)


def _request(space: PartitionedSpace, count: int, block: pa.Table) -> Iterator[pa.Table]:
    for group in _parts(block, "group_id"):
        points = space.points(group)
        friends = pc.list_value_length(group["friends"]).to_numpy()
        rows, needs, radii = TieBreakingNeighbors(points, *seating(group)).reach(
            friends + count + 1
        )
        ring, blocks = space.blocks.within_radius(points[rows], radii)
        abroad = blocks != block["block"][0].as_py()
        ring, blocks = ring[abroad], blocks[abroad]
        asking = group.select([*space.names, "group_id", "block"]).take(rows[ring])
        yield (
            asking.rename_columns({"block": "origin"})
            .append_column("need", pa.array(needs[ring], pa.int64()))
            .append_column("radius", pa.array(radii[ring]))
            .append_column("block", pa.array(blocks))
        )


def _visit(space: PartitionedSpace, columns: list[str], block: pa.Table) -> Iterator[pa.Table]:
    for group in _parts(block, "group_id"):
        hosts = group.filter(group["origin"].is_null()).select(columns)
        if not 0 < len(hosts) < len(group):
            continue
        rings = TieBreakingNeighbors(space.points(hosts), *seating(hosts))
        for asking in _parts(group.filter(group["origin"].is_valid()), "origin"):
            needs, radii = asking["need"].to_numpy(), asking["radius"].to_numpy()
            wanted = hosts.take(rings.wanted(space.points(asking), needs, radii))
            origin = pa.repeat(asking["origin"][0], len(wanted))
            yield wanted.set_column(columns.index("block"), "block", origin)


def _offer(space: PartitionedSpace, count: int, block: pa.Table) -> Iterator[pa.Table]:
    for group in _parts(block, "group_id"):
        rings, ids = TieBreakingNeighbors(space.points(group), *seating(group)), group["id"]
        for offers in rings.offers(group["resident"].to_numpy(), count, known_pairs(group)):
            yield offers_table(offers, ids)


def offers_table(offers: Recommendations, ids: pa.ChunkedArray) -> pa.Table:
    return pa.table(
        {
            "id": ids.take(offers.user),
            "friend_id": ids.take(offers.friend),
            "position": offers.position.astype(np.int32),
            "distance": offers.distance,
        }
    )


def seating(group: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The rows' keys, and whether each is eligible."""
    return group["key"].to_numpy(), group["eligible"].to_numpy()


def known_pairs(group: pa.Table) -> np.ndarray:
    """The row numbers of each user and of its existing friends among these rows."""
    friends = group["friends"].combine_chunks()
    rows = pc.index_in(friends.flatten(), value_set=group["id"]).fill_null(-1).to_numpy()
    return np.stack([pc.list_parent_indices(friends).to_numpy(), rows])[:, rows >= 0]


def _parts(rows: pa.Table, column: str) -> Iterator[pa.Table]:
    equal = EqualRows.of(rows[column].to_numpy()[:, None])
    return map(rows.take, np.split(equal.order, equal.starts[1:]))

"""Find each user's nearest members of the same group exactly, block by block.

1. Each block finds how far its members must look, and asks the other blocks within that radius.
2. Those blocks send back, as visitors, the rows that might be offered.
3. Each block answers for its own members, from them and its visitors.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.nearest_members.exact import Recommendations, TieBreakingNeighbors
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.rows.shuffle import Source, by_number, shuffle


def nearest_by_block(space: PartitionedSpace, members: ArrowRows, count: int) -> ArrowRows:
    """Return the `count` nearest members of each of the `members`, other than its friends.

    `members` has `id`, the features, `group_id`, `key`, `eligible` and a list of `friends`.
    """
    sources: list[Source] = [(members, space.block_of)]
    if space.blocks.count > 1:
        sources.append((_visitors(space, members, count), by_number("block")))
    offer = partial(_offer, space, count)
    return shuffle(space.blocks.count, offer, offers_schema(members.schema), *sources)


def offers_schema(members: pa.Schema) -> pa.Schema:
    kind = members.field("id").type
    return pa.schema(
        {"id": kind, "friend_id": kind, "position": pa.int32(), "distance": pa.float64()}
    )


def _visitors(space: PartitionedSpace, members: ArrowRows, count: int) -> ArrowRows:
    """Return the members that other blocks have asked for, with the `block` that asked."""
    blocks, hosts = space.blocks.count, members.without("friends")
    asked = with_columns(
        members.select(*space.names, "group_id").schema,
        origin=pa.int32(),
        need=pa.int64(),
        radius=pa.float64(),
        block=pa.int32(),
    )
    requests = shuffle(blocks, partial(_request, space, count), asked, (members, space.block_of))
    return shuffle(
        blocks,
        partial(_visit, space),
        with_columns(hosts.schema, block=pa.int32()),
        (hosts, space.block_of),
        (requests, by_number("block")),
    )


def _request(space: PartitionedSpace, count: int, block: pa.Table) -> Iterator[pa.Table]:
    (origin,) = space.block_of(block[:1])
    for group in _parts(block, "group_id"):
        points = space.points(group)
        friends = pc.list_value_length(group["friends"]).to_numpy()
        rows, needs, radii = TieBreakingNeighbors(points, *keys_and_flags(group)).reach(
            friends + count + 1
        )
        asking, blocks = space.blocks.within_radius(points[rows], radii)
        asking, blocks = asking[blocks != origin], blocks[blocks != origin]
        yield (
            group.take(rows[asking])
            .append_column("origin", pa.repeat(origin, len(asking)))
            .append_column("need", pa.array(needs[asking]))
            .append_column("radius", pa.array(radii[asking]))
            .append_column("block", pa.array(blocks))
        )


def _visit(space: PartitionedSpace, block: pa.Table, requests: pa.Table) -> Iterator[pa.Table]:
    for group in _parts(requests, "group_id"):
        hosts = block.filter(pc.equal(block["group_id"], group["group_id"][0]))
        if not len(hosts):
            continue
        search = TieBreakingNeighbors(space.points(hosts), *keys_and_flags(hosts))
        for asking in _parts(group, "origin"):
            needs, radii = asking["need"].to_numpy(), asking["radius"].to_numpy()
            wanted = hosts.take(search.wanted(space.points(asking), needs, radii))
            yield wanted.append_column("block", pa.repeat(asking["origin"][0], len(wanted)))


def _offer(
    space: PartitionedSpace, count: int, residents: pa.Table, *visitors: pa.Table
) -> Iterator[pa.Table]:
    block = pa.concat_tables([residents, *visitors], promote_options="default")
    for group in _parts(block, "group_id"):
        search = TieBreakingNeighbors(space.points(group), *keys_and_flags(group))
        is_resident = group["friends"].is_valid().to_numpy()  # visitors come without their list
        for offers in search.offers(is_resident, count, known_pairs(group)):
            yield offers_table(offers, group["id"])


def offers_table(offers: Recommendations, ids: pa.ChunkedArray) -> pa.Table:
    return pa.table(
        {
            "id": ids.take(offers.user),
            "friend_id": ids.take(offers.friend),
            "position": offers.position.astype(np.int32),
            "distance": offers.distance,
        }
    )


def keys_and_flags(group: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' keys, and whether each is eligible."""
    return group["key"].to_numpy(), group["eligible"].to_numpy()


def known_pairs(group: pa.Table) -> np.ndarray:
    """Return the row numbers of each user and of its existing friends among these rows."""
    friends = group["friends"].combine_chunks()
    rows = pc.index_in(friends.flatten(), value_set=group["id"]).fill_null(-1).to_numpy()
    return np.stack([pc.list_parent_indices(friends).to_numpy(), rows])[:, rows >= 0]


def _parts(rows: pa.Table, column: str) -> Iterator[pa.Table]:
    if not len(rows):
        return iter(())
    equal = EqualRows.of(rows[column].to_numpy()[:, None])
    return map(rows.take, np.split(equal.order, equal.starts[1:]))

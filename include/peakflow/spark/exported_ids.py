"""Checking the exported ids, and rewriting other tables' values as the ids that they refer to."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.errors import InputError
from peakflow.rows.arrow_rows import ArrowRows, Batches
from peakflow.rows.shuffle import aggregate, hashes_of, join, shuffle
from peakflow.store.ids import LONGEST_ID, MOST_DIGITS, as_id

_NUMBER = rf"^(0|-?[1-9][0-9]{{0,{MOST_DIGITS - 1}}})$"
_UUID = r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_ALIASES = pa.schema({"spelling": pa.string(), "meant": pa.string()})


@dataclass(frozen=True)
class IdFindings:
    odd_ids: dict[str, str]  # for each kind of id column, an id that it cannot hold, if any
    trailing_spaces_matter: bool  # whether two ids differ only in trailing spaces


def check_ids(ids: ArrowRows, partitions: int, kind: str, column: str) -> IdFindings:
    """Refuse ids that are missing, repeated or too long. `column` names them in the message."""

    id_type = ids.schema.field("id").type

    def route(batch: pa.RecordBatch) -> np.ndarray:
        return hashes_of(batch["id"] if kind == "integer" else pc.utf8_rtrim(batch["id"], " "))

    def check(batches: Batches) -> IdFindings:
        values = pa.chunked_array([batch["id"] for batch in batches], id_type)
        if values.null_count:
            raise InputError(
                f"{column} is NULL in {values.null_count:,} rows. Every row needs an id."
            )
        if kind == "integer":
            return _check_integers(values, column)
        return _check_texts(values, kind, column)

    found = shuffle(partitions, lambda own: [own], ids.schema, (ids, route)).gather(check)
    examples = sorted((pair for each in found for pair in each.odd_ids.items()), reverse=True)
    return IdFindings(dict(examples), any(each.trailing_spaces_matter for each in found))


def _check_integers(ids: pa.ChunkedArray, column: str) -> IdFindings:
    ordered = np.sort(ids.to_numpy())  # many times quicker than hashing them
    if not np.diff(ordered).all():
        raise _repeated(ids, column)
    return IdFindings(dict.fromkeys(("uuid", "binary"), str(ordered[0])) if len(ids) else {}, False)


def _check_texts(ids: pa.ChunkedArray, kind: str, column: str) -> IdFindings:
    are_apart = len(pc.utf8_rtrim(ids, " ").unique()) == len(ids)
    if not are_apart and len(ids.unique()) < len(ids):
        raise _repeated(ids, column)
    if long := pc.min(ids.filter(pc.greater(pc.utf8_length(ids), LONGEST_ID))).as_py():
        raise InputError(f"{column} holds an id of over {LONGEST_ID} characters: {long[:40]!r}...")
    odd = {name: pc.min(ids.filter(~fits)).as_py() for name, fits in _fits(ids, kind).items()}
    examples = {name: example for name, example in odd.items() if example is not None}
    return IdFindings(examples, kind == "text" and not are_apart)


def _repeated(ids: pa.ChunkedArray, column: str) -> InputError:
    counts = pa.Table.from_struct_array(ids.value_counts()).filter(pc.field("counts") > 1)
    ((value, count),) = (row.values() for row in counts.sort_by("values")[:1].to_pylist())
    return InputError(f"{column} is not unique: the id {value!r} is repeated, in {count:,} rows.")


def _fits(ids: pa.ChunkedArray, kind: str) -> dict[str, np.ndarray]:
    """Return, for each kind of id column, a mask of the ids that it would store unchanged."""
    is_binary = np.full(len(ids), kind == "binary")
    is_number = ~is_binary & pc.match_substring_regex(ids, _NUMBER).to_numpy()
    numbers = pc.if_else(is_number, ids, "0").cast(pa.decimal128(MOST_DIGITS))
    limits = np.iinfo(np.int64)
    too_large = pc.or_(pc.less(numbers, limits.min), pc.greater(numbers, limits.max)).to_numpy()
    return {
        "integer": is_number & ~too_large,
        "number": is_number,
        "uuid": pc.match_substring_regex(ids, _UUID).to_numpy(),
        "binary": is_binary,
    }


def refuse_unmatched(links: ArrowRows, ids: ArrowRows, table: str, rows_table: str) -> None:
    """Refuse a linked table that has rows, but no row in which every column holds a known id."""
    first = example = None
    for batch in links.batches():  # the first one nearly always settles it
        first = first or list(batch[:1].to_pylist()[0].values())
        values, matches = pa.concat_arrays(batch.columns).drop_null().unique(), []
        for known in (each["id"].drop_null() for each in ids.batches()):
            example = example or known[:1].to_pylist()
            matches.append(known.filter(pc.is_in(known, values)))
        found = pa.chunked_array(matches, ids.schema.field("id").type)
        if reduce(pc.and_, (pc.is_in(each, found) for each in batch.columns)).true_count:
            return
    if first and example:
        raise InputError(
            f"No row of table {table} matches the ids of table {rows_table}. Its first is {first}, "
            f"and the ids are such as {example[0]!r}. Spell the ids alike in both tables, "
            "and check id_column and the columns of the pairs."
        )


def aliases_by_text(partitions: int, ids: ArrowRows, spellings: ArrowRows) -> ArrowRows:
    """Pair each `spelling` with each id (`meant`) that the database compares as equal to it."""
    known = join(partitions, spellings, ids.select(spelling="id"), "spelling", "left semi")
    return join(partitions, spellings, known.select("same", meant="spelling"), "same")


def aliases_by_number(ids: ArrowRows) -> ArrowRows:
    """Pair each numeric `spelling` with the id that it `meant`, such as 7 with the id '007'."""

    def as_numbers(batch: pa.RecordBatch) -> pa.RecordBatch:
        numbers = [as_id(each, "number") for each in batch["id"].to_pylist()]
        return pa.record_batch([numbers, batch["id"]], _ALIASES).drop_null()

    return ids.map_each(as_numbers, _ALIASES)


def respelled(
    partitions: int, links: ArrowRows, column: str, aliases: ArrowRows, ids: ArrowRows
) -> ArrowRows:
    """Replace each alias in a column by its id, or by the least of several. Ids stay unchanged."""

    def replace(batch: pa.RecordBatch) -> pa.RecordBatch:
        meant = pc.coalesce(batch["meant"], batch[column])
        return batch.drop_columns(column).append_column(column, meant)

    not_ids = join(partitions, aliases, ids.select(spelling="id"), "spelling", "left anti")
    meanings = aggregate(partitions, not_ids, ["spelling"], "meant", "min")
    renamed = meanings.select("meant", **{column: "spelling"})
    return join(partitions, links, renamed, column, "left outer").map_each(replace, links.schema)

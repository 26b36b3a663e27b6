"""Write each user's list of recommendations, and measure the lists."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.errors import InputError
from peakflow.friends.algorithm.lists.maker import Friendships, Learnt, ListMaker, lists_schema
from peakflow.friends.algorithm.lists.offers import concentration
from peakflow.friends.algorithm.lists.outcomes import ListState
from peakflow.friends.algorithm.ranking.pairs import PairReading
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.friends.friendships import EXCLUSIONS, FRIENDSHIPS
from peakflow.friends.jobs.list_input import as_keys, read_profiles, with_flags
from peakflow.friends.jobs.rounds import all_rows
from peakflow.friends.recommendation_summary import ListsSummary, Ranking
from peakflow.friends.summaries import CentersSummary, ClassifySummary
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.rows.shuffle import aggregate
from peakflow.sources.links import DATE
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary, PreviousSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

LIST_STATE = "lists.npz"  # in the run's folder

# Ranking one user or one pair takes this many times the work of a plain row.
_COST_OF_RANKING = 4


def write_lists(
    step: Step[FriendGroupsSettings], space: PartitionedSpace, sizes: list[int]
) -> ListsSummary:
    """Write the table `recommendations`. `sizes` are the groups' sizes."""
    settings, export = step.settings, step.upstream(ExportSummary)
    count = settings.recommendations
    step.output.clear(LIST_STATE)
    if not count:
        nobody = lists_schema(step.input.scan("members").schema).empty_table()
        return ListsSummary(recommendations=step.output.write("recommendations", nobody))
    limits = settings.exclude_table, settings.eligible_column, settings.max_exposure
    is_ranked = settings.friends_table or settings.reason_columns or any(limits)
    tasks = _size_for_ranking(step, export) if is_ranked else 1
    rows = all_rows(step, step.upstream(ClassifySummary).rounds, space.names)
    users, friendships = with_flags(step, rows.without("reason")), _friendships(step, export)
    features = space if step.upstream(CentersSummary).has_features else None
    profiles = read_profiles(step) if is_ranked else None
    with ExitStack() as cached:
        maker = ListMaker(users, export.rows, features, sizes, count, cached, tasks, profiles)
        if is_ranked:
            excluded = as_keys(step.input.scan(EXCLUSIONS)) if settings.exclude_table else None
            lists = maker.ranked(friendships, excluded, settings.directed, settings.max_exposure)
        else:
            lists = maker.nearest_members()
        written = step.output.write("recommendations", lists)
    if written > export.rows * min(count, export.rows - 1):
        raise RuntimeError(f"{written:,} recommendations are more than the users can be given.")
    log.info("Made %s recommendations.", f"{written:,}")
    learnt = maker.learnt
    return ListsSummary(
        recommendations=written,
        ranking=_describe_ranking(step, learnt, export.rows) if learnt else None,
        outcome=learnt.outcome if learnt else None,
        pairs_only_exclude="undated" if friendships and not learnt else None,
        search_recall=maker.search_recall,
    )


def _size_for_ranking(step: Step, export: ExportSummary) -> int:
    """Choose the number of ranking tasks: at most one per core, as each holds the whole graph."""
    partitions = step.size_for(export.rows + sum(export.links.values()), _COST_OF_RANKING)
    return step.request.partitions or (min(partitions, step.cores) if partitions > 1 else 1)


def _friendships(step: Step[FriendGroupsSettings], export: ExportSummary) -> Friendships | None:
    settings = step.settings
    if not settings.friends_table:
        return None
    pairs, rows = step.input.scan(FRIENDSHIPS), export.links[FRIENDSHIPS]
    reading = PairReading.bounded(settings.directed, rows)
    if step.request.is_past_day and DATE not in pairs.schema.names:
        # Undated pairs may be from after that day.
        reading = PairReading(settings.directed, share=0)
    source = repr([settings.friends_table, settings.friend_columns, settings.directed]).lower()
    return Friendships(as_keys(pairs), rows, reading, source, _earlier_lists(step))


def _describe_ranking(step: Step[FriendGroupsSettings], learnt: Learnt, users: int) -> Ranking:
    """Add the written lists' figures to the ranking's summary, and save the next night's state."""
    lists = step.output.scan("recommendations", ["id", "friend_id", "position"])
    exposures, last = _exposures(lists, step.compute.partitions), learnt.state.last_key
    is_sampled = (pc.field("id") <= last) | (pc.field("friend_id") <= last)
    sample = as_keys(lists).where(is_sampled).table()
    state = learnt.state.with_lists(*(each.to_numpy() for each in sample.columns))
    step.output.put(LIST_STATE, state.to_bytes())
    return replace(
        learnt.ranking,
        max_exposure=step.settings.max_exposure,
        list_length=step.settings.recommendations,
        **concentration(exposures, users),
    )


def _exposures(lists: ArrowRows, partitions: int) -> np.ndarray:
    """Return the number of lists that each offered user is in."""
    schema = pa.schema({"values": lists.schema.field("friend_id").type, "counts": pa.int64()})
    counts = lists.map_each(
        lambda rows: pa.RecordBatch.from_struct_array(rows["friend_id"].value_counts()), schema
    )
    totals = aggregate(partitions, counts, ["values"], "counts", "sum")
    return totals.select("counts").table()["counts"].to_numpy()


def _earlier_lists(step: Step) -> tuple[date, ListState] | None:
    """Return the day and the lists of the result that the run builds on, if they are still kept."""
    previous = step.upstream(PreviousSummary) if step.request.builds_on else None
    if not previous or not previous.folder:
        return None
    folder = step.folder(previous.folder)
    try:
        return previous.day, ListState.from_bytes(folder.get(LIST_STATE))
    except (InputError, FileNotFoundError, BadZipFile, ValueError, KeyError, EOFError):
        log.info("The lists of %s are not there to be measured.", previous.day)
        return None

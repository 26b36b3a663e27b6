"""Recommend friends, and sum up the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from peakflow.friends.jobs.description import describe, link_nights
from peakflow.friends.jobs.lists import write_lists
from peakflow.friends.jobs.space import load_space
from peakflow.friends.summaries import CentersSummary, ClassifySummary, RecommendSummary
from peakflow.spark.step import Step

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings


def run(step: Step[FriendGroupsSettings]) -> RecommendSummary:
    found, loop = step.upstream(CentersSummary), step.upstream(ClassifySummary)
    if not loop.done:
        raise RuntimeError(f"The classification in {step.input.location} has not ended.")
    step.begin()
    space, rounds = load_space(step), loop.rounds
    groups, reasons, sample = describe(step, space)
    groups = link_nights(step, groups)
    lists = write_lists(step, space, [group.size for group in groups])
    return step.save(
        RecommendSummary(
            rows=found.rows,
            clusters=groups,
            reasons=reasons,
            rounds=rounds,
            map=sample,
            warm=found.origins is not None,
            missing=found.missing,
            **vars(lists),
        )
    )

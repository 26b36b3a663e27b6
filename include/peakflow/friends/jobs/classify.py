"""Run one pass of rounds, in each of which rows join the group of their nearest clustered row."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from peakflow.friends.algorithm.classification import DistanceScales, next_threshold
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.friends.jobs.rounds import all_rows, write_round
from peakflow.friends.jobs.space import load_space
from peakflow.friends.summaries import CentersSummary, ClassifyRound, ClassifySummary
from peakflow.spark.step import Step, log

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import ThresholdSettings

# More rounds in a pass start fewer Spark applications, and show less progress in Airflow.
ROUNDS_A_PASS = 8


def run(step: Step[ThresholdSettings]) -> ClassifySummary:
    found = step.upstream(CentersSummary)
    state = step.resume(ClassifySummary, found) or _begin(step, found)
    if state.done:
        return state
    space = load_space(step)
    scales = DistanceScales(found.spans["spacing"], found.spans["diagonal"])
    schedule = scales.schedule(step.settings.threshold, step.settings.max_threshold)
    while not _has_ended(state.rounds):
        if step.pass_number < step.passes and (
            len(state.rounds) >= step.pass_number * ROUNDS_A_PASS
        ):
            return state
        state = step.checkpoint(_run_round(step, space, schedule, state), found)
    _write_members(step, state.rounds, found.rows)
    return step.checkpoint(replace(state, done=True), found)


def _begin(step: Step, found: CentersSummary) -> ClassifySummary:
    step.begin()
    step.output.clear("iter_[1-9]*", "members")
    return ClassifySummary(least_gap=found.start.least_gap)


def _has_ended(rounds: Sequence[ClassifyRound]) -> bool:
    """Tell whether the last round clustered no row, or left no row unclustered."""
    return bool(rounds) and not (rounds[-1].clustered and rounds[-1].unclustered)


def _run_round(
    step: Step, space: PartitionedSpace, schedule: list[float], state: ClassifySummary
) -> ClassifySummary:
    started, rounds = time.monotonic(), state.rounds
    number = len(rounds) + 1
    last = rounds[-1].threshold if rounds else 0
    threshold = next_threshold(schedule, last, state.least_gap or 0)
    left = (step.output if rounds else step.input).scan(f"iter_{number - 1}/unclustered")
    clustered, unclustered, least_gap = write_round(
        step, space, number, left, threshold, space.chained
    )
    log.info(
        "Round %s: threshold %.4g, %s clustered, %s unclustered.",
        *(number, threshold, f"{clustered:,}", f"{unclustered:,}"),
    )
    record = ClassifyRound(
        round=number,
        threshold=threshold,
        clustered=clustered,
        unclustered=unclustered,
        seconds=round(time.monotonic() - started, 3),
    )
    return replace(state, rounds=[*rounds, record], least_gap=least_gap)


def _write_members(step: Step, rounds: Sequence[ClassifyRound], expected: int) -> None:
    written = step.output.write("members", all_rows(step, rounds, []))
    if written != expected:
        raise RuntimeError(f"members holds {written:,} rows, but {expected:,} were exported.")
    log.info("Rounds: %s. Outliers: %s.", len(rounds), f"{rounds[-1].unclustered:,}")

"""Run one pass of density K-means: rounds over all distinct titles, each one checkpointed.

`iter_i/centers` holds the centres after round i. The pass that ends the loop writes
`topic_samples`. Where no later step places the titles, it writes `members` and the model too.
"""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from peakflow.rows.arrow_rows import ArrowRows, Batches
from peakflow.spark.folder import Folder
from peakflow.spark.step import Step, log
from peakflow.titles.algorithm.clustering.rounds import KMeansLoop, Tally, tally, total_of
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.vectors.space import Centers, SimilaritySpace
from peakflow.titles.jobs import points
from peakflow.titles.jobs.census import take_census
from peakflow.titles.jobs.members import with_topics, write_members
from peakflow.titles.jobs.vectorize import START_MODEL
from peakflow.titles.summaries import KMeansRound, KMeansSummary, VectorizeSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.titles.settings import TopicSettings

FITTED_MODEL = "fitted.npz"


def run(step: Step[TopicSettings]) -> KMeansSummary:
    upstream = step.upstream(VectorizeSummary)
    summary = step.resume(KMeansSummary, upstream)
    if summary is None:
        step.begin()
        step.output.clear("iter_*/centers", "topic_samples", "members", FITTED_MODEL)
        summary = KMeansSummary()
    if summary.done:
        return summary
    step.size_for(upstream.rows, points.COST)
    most = step.settings.max_iterations
    last_of_pass = min(most, math.ceil(most / step.passes) * step.pass_number)
    with step.input.scan("points", ["key", "weight", "point"]).cached() as titles:
        loop = _resume_loop(step, titles, len(summary.rounds))
        while len(summary.rounds) < last_of_pass and not summary.converged:
            rounds = [*summary.rounds, _run_round(step, loop, len(summary.rounds) + 1)]
            summary = replace(summary, rounds=rounds, converged=loop.converged)
            summary = step.checkpoint(summary, upstream)
        if not summary.converged and len(summary.rounds) < most:
            return summary
        summary = _finish(step, loop, summary, upstream.rows)
    ending = "stand still" if summary.converged else "still move, at max_iterations"
    log.info(f"The centres {ending} after {len(summary.rounds)} rounds")
    return step.checkpoint(summary, upstream)


def fitted_model(step: Step) -> TopicModel:
    """Return the model as the finished loop has left it, for a later step."""
    start = TopicModel.from_bytes(step.input.get(START_MODEL))
    loop = step.upstream(KMeansSummary)
    centers = _centers_after(step.input, start, len(loop.rounds))
    return start.with_centers(centers, np.array(loop.center_sizes, int))


def _resume_loop(step: Step, titles: ArrowRows, rounds_done: int) -> KMeansLoop:
    model = TopicModel.from_bytes(step.input.get(START_MODEL))
    return KMeansLoop(
        model,
        partial(_tally_all, titles, model.space.without_features()),
        cache(lambda: points.to_block(points.sample(step.input, "points", ["point"]))),
        _centers_after(step.output, model, rounds_done),
        _centers_after(step.output, model, rounds_done - 1),
    )


def _centers_after(folder: Folder, start: TopicModel, rounds: int) -> Centers:
    if rounds <= 0:
        return start.centers if rounds == 0 else []
    return folder.read_small(f"iter_{rounds}/centers")["center"].to_pylist()


def _tally_all(
    titles: ArrowRows, space: SimilaritySpace, centers: Centers, previous: Centers
) -> Tally:
    """Tally the titles on the executors. Only the centres and the tallies are sent."""

    def tally_task(batches: Batches) -> list[Tally]:
        tallies = [tally(space, points.to_block(batch), centers, previous) for batch in batches]
        return [total_of(tallies)] if tallies else []

    return total_of(chain.from_iterable(titles.gather(tally_task)))


def _run_round(step: Step, loop: KMeansLoop, number: int) -> KMeansRound:
    started = time.monotonic()
    total = loop.run_round()
    table = {"topic_id": range(len(loop.centers)), "size": total.sizes, "center": loop.centers}
    step.output.write(f"iter_{number}/centers", pa.table(table))
    log.info(f"Round {number}: {total.moved:,} titles moved")
    seconds = round(time.monotonic() - started, 3)
    return KMeansRound(round=number, moved=total.moved, seconds=seconds)


def _finish(step: Step, loop: KMeansLoop, summary: KMeansSummary, rows: int) -> KMeansSummary:
    model, total = loop.finish()
    titles = [total.titles[loop.centers.index(center)] for center in model.centers]
    census = take_census(step, model, titles)
    if sum(census.sizes) + sum(census.reasons.values()) != rows:
        raise RuntimeError("The topics and the rows without one do not add up to the table.")
    step.output.write("topic_samples", census.samples)
    if step.job == step.pipeline.jobs[-1]:
        step.output.put(FITTED_MODEL, model.to_bytes())
        write_members(step, with_topics(step, model, step.input.scan("points")), rows)
    return replace(
        summary,
        done=True,
        rows=rows,
        center_sizes=total.sizes.tolist(),
        sizes=census.sizes,
        reasons=census.reasons,
    )

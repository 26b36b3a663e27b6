"""Run one pass of density K-means: rounds over all distinct titles, each one checkpointed.

`iter_i/centers` holds the centres after round i. The pass that ends the loop writes
`topic_samples`. Where no later step places the titles, it writes `members` and the model too.
"""

from __future__ import annotations

import math
import operator
import time
from dataclasses import replace
from functools import cache, reduce
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from peakflow.rows.arrow_rows import ArrowRows, Batches
from peakflow.spark.step import Step, log
from peakflow.titles.algorithm.clustering.rounds import Tally, next_centers, tally
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.vectors.space import Centers, TitleBlock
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
        loop = _Loop(step, titles, upstream.rows, len(summary.rounds))
        while len(summary.rounds) < last_of_pass and not summary.converged:
            rounds = [*summary.rounds, loop.run_round(len(summary.rounds) + 1)]
            summary = replace(summary, rounds=rounds, converged=loop.centers == loop.previous)
            summary = step.checkpoint(summary, upstream)
        if not summary.converged and len(summary.rounds) < most:
            return summary
        summary = loop.finish(summary)
    ending = "stand still" if summary.converged else "still move, at max_iterations"
    log.info(f"The centres {ending} after {len(summary.rounds)} rounds")
    return step.checkpoint(summary, upstream)


def fitted_model(step: Step) -> TopicModel:
    """Return the model as the finished loop has left it, for a later step."""
    start = TopicModel.from_bytes(step.input.get(START_MODEL))
    loop = step.upstream(KMeansSummary)
    centers = step.input.read_small(f"iter_{len(loop.rounds)}/centers")["center"].to_pylist()
    return start.with_centers(centers, np.array(loop.center_sizes, int))


class _Loop:
    """Runs the rounds. The titles stay on the executors; only centres and tallies are sent."""

    def __init__(self, step: Step, titles: ArrowRows, rows: int, rounds_done: int) -> None:
        self._step, self._titles, self._rows = step, titles, rows
        self._model = TopicModel.from_bytes(step.input.get(START_MODEL))
        self._space = self._model.space.without_features()
        self._sample = cache(self._read_sample)
        self._last: tuple[Centers, Tally] | None = None
        self.previous = self._centers_after(rounds_done - 1)
        self.centers = self._centers_after(rounds_done)

    def run_round(self, number: int) -> KMeansRound:
        started = time.monotonic()
        total = self._tally(self.previous)
        self._last, self.previous = (self.centers, total), self.centers
        self.centers = next_centers(self._model, self.centers, total, self._sample)
        table = {"topic_id": range(len(self.centers)), "size": total.sizes, "center": self.centers}
        self._step.output.write(f"iter_{number}/centers", pa.table(table))
        log.info(f"Round {number}: {total.moved:,} titles moved")
        seconds = round(time.monotonic() - started, 3)
        return KMeansRound(round=number, moved=total.moved, seconds=seconds)

    def finish(self, summary: KMeansSummary) -> KMeansSummary:
        step, last = self._step, self._last
        total = last[1] if last and last[0] == self.centers else self._tally([])
        model = self._model.with_centers(self.centers, total.sizes)
        titles = [total.titles[self.centers.index(center)] for center in model.centers]
        census = take_census(step, model, titles)
        if sum(census.sizes) + sum(census.reasons.values()) != self._rows:
            raise RuntimeError("The topics and the rows without one do not add up to the table.")
        step.output.write("topic_samples", census.samples)
        if step.job == step.pipeline.jobs[-1]:
            step.output.put(FITTED_MODEL, model.to_bytes())
            write_members(step, with_topics(step, model, step.input.scan("points")), self._rows)
        return replace(
            summary,
            done=True,
            rows=self._rows,
            center_sizes=total.sizes.tolist(),
            sizes=census.sizes,
            reasons=census.reasons,
        )

    def _tally(self, previous: Centers) -> Tally:
        space, centers = self._space, self.centers

        def tally_task(batches: Batches) -> list[Tally]:
            blocks = map(points.to_block, batches)
            tallies = [tally(space, block, centers, previous) for block in blocks]
            return [reduce(operator.add, tallies)] if tallies else []

        return reduce(operator.add, chain.from_iterable(self._titles.gather(tally_task)))

    def _centers_after(self, number: int) -> Centers:
        if number <= 0:
            return self._model.centers if number == 0 else []
        return self._step.output.read_small(f"iter_{number}/centers")["center"].to_pylist()

    def _read_sample(self) -> TitleBlock:
        return points.to_block(points.sample(self._step.input, "points", ["point"]))

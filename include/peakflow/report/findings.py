"""The findings of a run, read from the summaries of the steps that it completed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from peakflow.clusters.trend import is_rising
from peakflow.core.request import Request
from peakflow.results.corrections import Corrections
from peakflow.results.queries.status import ResultStatus
from peakflow.storage.files import Files
from peakflow.storage.summary_files import read_summary
from peakflow.summaries import (
    Change,
    CheckSummary,
    ExportSummary,
    Gate,
    LoopSummary,
    PublishSummary,
    ResultSummary,
    StartSummary,
    Summary,
)

S = TypeVar("S", bound=Summary)


@dataclass(frozen=True)
class ShownCluster:
    id: int  # the stable id once published, else its number from 1
    size: int
    share: float
    name: str  # the pinned one, if it has one
    previous_size: int | None  # None if there is no day to compare with
    is_new: bool  # and not back from a quiet day
    details: Any  # the pipeline's own kind of `Cluster`
    is_pinned: bool = False
    is_hidden: bool = False

    @property
    def is_folded(self) -> bool:
        """Return whether it is left out of the lead lists, and never called new or rising."""
        return self.is_hidden or self.details.miscellaneous


@dataclass(frozen=True)
class Outline:
    """A pipeline's title, its nouns for a row and a cluster, and its steps."""

    title: str
    row_noun: str
    cluster_noun: str
    summaries: Sequence[type[Summary]]  # what a whole run saves, in order
    publishes: bool


@dataclass(frozen=True)
class Findings:
    request: Request
    pipeline: Outline
    summaries: list[Summary]
    status: ResultStatus | None = None  # None if the ledger was not asked
    has_files: bool = True  # if not, its one summary was rebuilt from the result's tables

    @classmethod
    def read(cls, request: Request, pipeline: Outline, files: Files) -> "Findings":
        """Read the summaries up to where the run stopped. Later ones are from earlier tries."""
        summaries: list[Summary] = []
        for kind in pipeline.summaries:
            summary = read_summary(files, request.output, kind)
            if summary is None or (kind is PublishSummary and not request.settings.publish):
                break
            summaries.append(summary)
            if not summary.lets_run_continue:
                break
        return cls(request, pipeline, summaries)

    def summary(self, kind: type[S]) -> S | None:
        return next((each for each in self.summaries if isinstance(each, kind)), None)

    @property
    def unfinished_step(self) -> str | None:
        finished = {summary.step for summary in self.summaries if summary.is_finished}
        return next(
            (kind.step for kind in self.pipeline.summaries if kind.step not in finished), None
        )

    @property
    def export(self) -> ExportSummary | None:
        return self.summary(ExportSummary)

    @property
    def start(self) -> StartSummary | None:
        return self.summary(StartSummary)

    @property
    def loop(self) -> LoopSummary | None:
        return self.summary(LoopSummary)

    @property
    def result(self) -> ResultSummary | None:
        return self.summary(ResultSummary)

    @property
    def publication(self) -> PublishSummary | None:
        """Return the publishing summary, as the `changes` view has it now if that is known."""
        now = self.status and self.status.publication
        return now or self.summary(PublishSummary)

    @property
    def corrections(self) -> Corrections:
        return self.status.corrections if self.status else Corrections()

    @property
    def rounds(self) -> Sequence[Any]:
        return self.loop.rounds if self.loop else []

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Return each reason why rows have no cluster, with its count, the commonest first."""
        counts = self.result.reasons if self.result else {}
        return sorted(((why, n) for why, n in counts.items() if n), key=lambda each: -each[1])

    @property
    def gates(self) -> list[Gate]:
        check = self.summary(CheckSummary)
        return check.gates if check else []

    @property
    def failed_gates(self) -> list[Gate]:
        check = self.summary(CheckSummary)
        return check.failed if check else []

    @cached_property
    def clusters(self) -> list[ShownCluster]:
        """Return the result's clusters, largest first."""
        if (result := self.result) is None:
            return []
        ids = self.publication.ids if self.publication else {}
        changes = {each.id: each for each in self.publication.changes} if self.publication else {}
        found = []
        for each in result.clusters:
            shown, share = ids.get(each.cluster, each.cluster + 1), each.size / result.rows
            change = changes.get(shown)
            name = (change and change.name) or each.name
            marks = shown in self.corrections.names, shown in self.corrections.hidden
            is_compared = self._changes and not (marks[1] or each.miscellaneous)
            before = change.previous_size if change and is_compared else None
            is_new = bool(change and before is not None and change.status == "new")
            found.append(ShownCluster(shown, each.size, share, name, before, is_new, each, *marks))
        return sorted(found, key=lambda cluster: (-cluster.size, cluster.id))

    @property
    def leading(self) -> list[ShownCluster]:
        """Return the clusters that are neither hidden nor miscellaneous, largest first."""
        return [each for each in self.clusters if not each.is_folded]

    @property
    def new(self) -> list[ShownCluster]:
        return [each for each in self.clusters if each.is_new]

    @property
    def rising(self) -> list[ShownCluster]:
        """Return the continued clusters whose `trend` is rising, the largest gain first."""
        now = sum(each.size for each in self._changes)
        before = sum(each.previous_size for each in self._changes)
        rising = (
            (each.size - each.previous_size, each)
            for each in self.clusters
            if each.previous_size is not None
            and not each.is_new
            and is_rising(each.size, each.previous_size, now, before)
        )
        return [each for _, each in sorted(rising, key=lambda pair: -pair[0])]

    @property
    def ended(self) -> list[Change]:
        return self._absent("ended")

    @property
    def quiet(self) -> list[Change]:
        """Return the clusters that have no rows today, but keep their ids in case they return."""
        return self._absent("quiet")

    def _absent(self, status: str) -> list[Change]:
        absent = (each for each in self._changes if each.status == status)
        shown = (each for each in absent if each.id not in self.corrections.hidden)
        return sorted(shown, key=lambda each: -each.previous_size)

    @property
    def _changes(self) -> list[Change]:
        publication = self.publication
        return publication.changes if publication and publication.previous_day else []

"""What a run's summaries say, however far it came."""

from dataclasses import dataclass
from functools import cached_property

from peakflow import settings as names
from peakflow.request import Request
from peakflow.store.files import Files, Summary, read_summary
from peakflow.store.gates import Gate

_RISE = 1.2  # a cluster is rising if its share of the rows grew by this factor


@dataclass(frozen=True)
class Outline:
    """The summaries that a DAG writes, in order, and the settings that it takes."""

    title: str
    row: str
    cluster: str
    steps: tuple[str, ...]
    settings: tuple[str, ...]


OUTLINES = {
    "friend_groups": Outline(
        "Friend groups",
        "user",
        "group",
        ("export", "find_centers", "classify", "recommend", "check", "publish"),
        (*names.SOURCE, *names.CENTERS, *names.THRESHOLDS, *names.RECOMMENDATIONS, *names.RESULT),
    ),
    "title_topics": Outline(
        "Title topics",
        "title",
        "topic",
        ("export", "vectorize", "kmeans", "describe", "check", "publish"),
        (*names.SOURCE, *names.TOPICS, *names.RESULT),
    ),
    "db_to_hdfs": Outline("Export", "row", "cluster", ("export",), (*names.SOURCE, "output_path")),
    "find_centers": Outline(
        "Centres", "user", "group", ("find_centers",), (*names.PATHS, *names.CENTERS)
    ),
    "classify": Outline(
        "Classification", "user", "group", ("classify",), (*names.PATHS, *names.THRESHOLDS)
    ),
    "density_kmeans": Outline(
        "Density K-means", "title", "topic", ("vectorize", "kmeans"), (*names.PATHS, *names.TOPICS)
    ),
}


@dataclass(frozen=True)
class Cluster:
    id: int  # the stable id once published, else its number from 1
    size: int
    share: float
    previous_size: int | None  # 0 if it is new; None if there is no day to compare with
    details: Summary


@dataclass(frozen=True)
class Findings:
    request: Request
    summaries: dict[str, Summary]

    @classmethod
    def read(cls, request: Request, files: Files) -> "Findings":
        """Stop where the run stopped: any later summary is left from an earlier attempt."""
        summaries = {}
        for step in OUTLINES[request.dag_id].steps:
            summary = read_summary(files, request.output, step)
            if summary is None or (step == "publish" and not request.settings.publish):
                break
            summaries[step] = summary
            if not _leads_on(summary):
                break
        return cls(request, summaries)

    @property
    def outline(self) -> Outline:
        return OUTLINES[self.request.dag_id]

    @property
    def unfinished_step(self) -> str | None:
        finished = {step for step, summary in self.summaries.items() if summary.get("done", True)}
        return next((step for step in self.outline.steps if step not in finished), None)

    @property
    def export(self) -> Summary:
        return self._either("export")

    @property
    def start(self) -> Summary:
        return self._either("find_centers", "vectorize")

    @property
    def loop(self) -> Summary:
        return self._either("classify", "kmeans")

    @property
    def result(self) -> Summary:
        return self._either("recommend", "describe")

    @property
    def publication(self) -> Summary:
        return self._either("publish")

    @property
    def rounds(self) -> list[Summary]:
        return self.loop.get("rounds", [])

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Why rows have no cluster, the commonest reason first."""
        counts = self.result.get("reasons", {})
        return sorted(((why, n) for why, n in counts.items() if n), key=lambda each: -each[1])

    @property
    def gates(self) -> list[Gate]:
        return [Gate(**gate) for gate in self._either("check").get("gates", [])]

    @cached_property
    def clusters(self) -> list[Cluster]:
        """Largest first."""
        ids = self.publication.get("ids", {})
        before = {each["id"]: each["previous_size"] for each in self._changes}
        found = []
        for each in self.result.get("clusters", []):
            shown = ids.get(str(each["cluster"]), each["cluster"] + 1)
            share = each["size"] / self.result["rows"]
            found.append(Cluster(shown, each["size"], share, before.get(shown), each))
        return sorted(found, key=lambda cluster: (-cluster.size, cluster.id))

    @property
    def new(self) -> list[Cluster]:
        return [each for each in self.clusters if each.previous_size == 0]

    @property
    def rising(self) -> list[Cluster]:
        """Clusters that grew faster than the table did, the largest gain first."""
        now = sum(each["size"] for each in self._changes)
        before = sum(each["previous_size"] for each in self._changes)
        gains = [
            (each.size - each.previous_size, each)
            for each in self.clusters
            if each.previous_size and each.size / now >= _RISE * each.previous_size / before
        ]
        return [each for gain, each in sorted(gains, key=lambda pair: -pair[0]) if gain > 0]

    @property
    def ended(self) -> list[Summary]:
        ended = (each for each in self._changes if each["status"] == "ended")
        return sorted(ended, key=lambda each: -each["previous_size"])

    @property
    def _changes(self) -> list[Summary]:
        return self.publication["changes"] if self.publication.get("previous_day") else []

    def _either(self, *steps: str) -> Summary:
        return next((self.summaries[step] for step in steps if step in self.summaries), {})


def _leads_on(summary: Summary) -> bool:
    held = any(gate["outcome"] == "failed" for gate in summary.get("gates", []))
    return summary.get("done", True) and summary.get("rows") != 0 and not held

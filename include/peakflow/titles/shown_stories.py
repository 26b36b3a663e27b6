"""A day's stories as the report lists them."""

from dataclasses import dataclass

from peakflow.clusters.trend import is_rising
from peakflow.report.findings import Findings
from peakflow.results.queries.status import ResultStatus
from peakflow.titles.summaries import DescribedStory, StoriesSummary


@dataclass(frozen=True)
class ShownStory:
    details: DescribedStory
    sizes: list[int]  # on each day of the history; empty if the ledger was not asked
    is_rising: bool


def shown_stories(findings: Findings) -> list[ShownStory]:
    """The rising ones first, and then the larger."""
    summary, status = findings.summary(StoriesSummary), findings.status or ResultStatus()
    histories = {each.id: each.sizes for each in status.own.get("stories", ())}
    totals = [result.row_count for result in status.history]
    stories = []
    for story in summary.largest if summary else ():
        sizes = histories.get(story.story_id, [])
        rises = len(sizes) > 1 and is_rising(sizes[-1], sizes[-2], totals[-1], totals[-2])
        stories.append(ShownStory(story, sizes, rises))
    return sorted(stories, key=lambda story: not story.is_rising)

"""A day's stories as the report lists them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from peakflow.report.findings import Findings
from peakflow.results.ledger_tables import Status
from peakflow.results.tables import ResultTables
from peakflow.titles.summaries import SHOWN_STORIES, StoriesSummary


@dataclass(frozen=True)
class ShownStory:
    id: int
    size: int
    first_day: date
    representative: str
    samples: Sequence[str] = ()
    sizes: Sequence[int] = ()  # on each day of the history
    # These are known for the rising and the new alone.
    previous_size: int = 0
    is_rising: bool = False
    is_new: bool = False

    @property
    def mark(self) -> str:
        return ", ".join(["new"] * self.is_new + ["rising"] * self.is_rising)


def rising_stories(
    connection: sa.Connection, tables: ResultTables, results: Sequence[sa.Row[Any]]
) -> list[ShownStory]:
    """The last result's rising stories and then its new ones, by gain, as the view has them."""
    if len(results) < 2:
        return []
    view = dict(tables.views())[f"{tables.output}_stories"].subquery()
    rises, is_new = view.c.trend == "rising", view.c.first_day > results[-2].day
    order = sa.case((rises, 0), else_=1), view.c.previous_size - view.c.size, view.c.story_id
    query = view.select().where(view.c.day == results[-1].day, rises | is_new).order_by(*order)
    return [
        ShownStory(
            *(row.story_id, row.size, row.first_day, row.representative),
            previous_size=row.previous_size,
            is_rising=row.trend == "rising",
            is_new=row.first_day > results[-2].day and not row.previous_size,
        )
        for row in connection.execute(query.limit(SHOWN_STORIES))
    ]


def is_compared(findings: Findings) -> bool:
    """Whether the views show this result, and a day before it."""
    status = findings.status
    return bool(status and status.state == Status.PUBLISHED and len(status.history) > 1)


def shown_stories(findings: Findings) -> list[ShownStory]:
    """The rising and the new ones first, and then the larger."""
    summary = findings.summary(StoriesSummary)
    renumbered = findings.publication.renumbered if findings.publication else {}
    largest = {}
    for each in summary.largest if summary else ():
        story = renumbered.get(each.story_id, each.story_id)
        largest[story] = ShownStory(
            story, each.size, each.first_day, each.representative, each.samples
        )
    own = findings.status.own if findings.status and is_compared(findings) else {}
    rising = [
        replace(each, samples=largest.pop(each.id, each).samples) for each in own.get("rising", ())
    ]
    sizes = {each.id: each.sizes for each in own.get("stories", ())}
    return [replace(each, sizes=sizes.get(each.id, ())) for each in (*rising, *largest.values())]

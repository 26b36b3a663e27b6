"""Choose and order the stories that the report lists for a day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from peakflow.report.findings import Findings
from peakflow.results.ledger_tables import Status, hidden_ids
from peakflow.results.tables import ResultTables
from peakflow.titles.summaries import SHOWN_STORIES, StoriesSummary


@dataclass(frozen=True)
class ShownStory:
    id: int
    size: int
    first_day: date
    name: str  # the pinned one, or else its representative title
    samples: Sequence[str] = ()
    sizes: Sequence[int] = ()  # on each day of the history
    is_pinned: bool = False
    is_hidden: bool = False  # whether the story or its topic is hidden
    # These are filled in only for stories that are rising or new.
    previous_size: int = 0
    is_rising: bool = False
    is_new: bool = False

    @property
    def mark(self) -> str:
        return ", ".join(["new"] * self.is_new + ["rising"] * self.is_rising)


def published_stories(
    connection: sa.Connection, tables: ResultTables, results: Sequence[sa.Row[Any]]
) -> list[ShownStory]:
    """Return the last result's stories, as the view has them.

    These are the largest and the rising or new ones, by size. The hidden ones come last.
    """
    view = dict(tables.views())[f"{tables.output}_stories"].subquery()
    hidden_topics = sa.select(hidden_ids.c.stable_id).filter_by(output=tables.output)
    is_hidden = view.c.hidden | sa.func.coalesce(view.c.topic_id, 0).in_(hidden_topics)

    def read(condition: Any) -> Sequence[sa.Row[Any]]:
        query = view.select().where(view.c.day == results[-1].day, condition)
        largest = query.order_by(view.c.size.desc(), view.c.story_id).limit(SHOWN_STORIES)
        return connection.execute(largest).all()

    def story(row: sa.Row[Any], **marks: Any) -> ShownStory:
        return ShownStory(row.story_id, row.size, row.first_day, row.name, **marks)

    stories: dict[int, ShownStory] = {}
    if len(results) > 1:
        rises, is_new = view.c.trend == "rising", view.c.first_day > results[-2].day
        for row in read(~is_hidden & (rises | is_new)):
            stories[row.story_id] = story(
                row,
                previous_size=row.previous_size,
                is_rising=row.trend == "rising",
                is_new=row.first_day > results[-2].day and not row.previous_size,
            )
    for row in read(~is_hidden):
        stories.setdefault(row.story_id, story(row))
    hidden = (story(row, is_hidden=True) for row in read(is_hidden))
    return [*sorted(stories.values(), key=lambda each: (-each.size, each.id)), *hidden]


def is_compared(findings: Findings) -> bool:
    """Tell whether the views show this result, and have an earlier day to compare it with."""
    status = findings.status
    return bool(status and status.state == Status.PUBLISHED and len(status.history) > 1)


def shown_stories(findings: Findings) -> list[ShownStory]:
    """Return the stories as the views have them, or else the largest that the run described."""
    summary, status = findings.summary(StoriesSummary), findings.status
    renumbered = findings.publication.renumbered if findings.publication else {}
    described = {
        renumbered.get(each.story_id, each.story_id): each
        for each in (summary.largest if summary else ())
    }
    names, hidden = findings.corrections.names, findings.corrections.hidden
    own = status.own if status and status.state == Status.PUBLISHED else {}
    stories = own.get("listed") or [
        ShownStory(
            id,
            each.size,
            each.first_day,
            names.get(id, each.representative),
            is_hidden=id in hidden,
        )
        for id, each in described.items()
    ]
    sizes = {each.id: each.sizes for each in own.get("stories", ())}
    return [
        replace(
            each,
            samples=described[each.id].samples if each.id in described else (),
            sizes=sizes.get(each.id, ()),
            is_pinned=each.id in names,
        )
        for each in stories
    ]


def leading_stories(findings: Findings) -> list[ShownStory]:
    """Return the stories that may lead a page, which are all but the hidden ones."""
    return [each for each in shown_stories(findings) if not each.is_hidden]

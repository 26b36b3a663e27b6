"""Look up what a published result says about one of its titles, or about any headline."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from peakflow.report.wording import count
from peakflow.results.corrections import read_corrections
from peakflow.results.queries.lookup import WHOLE_NUMBER, Lookup
from peakflow.results.queries.source_rows import SourceRow


@dataclass(frozen=True)
class TitleAnswer:
    text: str
    is_id: bool  # whether `text` is the id of a clustered title, and not a typed headline
    topic: sa.Row[Any] | None
    similarity: float | None
    reason: str | None
    story: sa.Row[Any] | None = None
    source: SourceRow = field(default_factory=SourceRow)  # for an id
    story_name: str | None = None  # if one is pinned

    def lines(self) -> Iterator[str]:
        name = f"Title {self.text}" if self.is_id else f"The headline “{self.text}”"
        if (topic := self.topic) is None:
            yield f"{name} has no topic: {self.reason}."
        else:
            yield f"{name} belongs to topic {topic.stable_id}, of {count(topic.size, 'title')}."
        yield from (f"  {label + ':':16}{value}" for label, value in self.facts())
        if story := self.story:
            yield f"Its story is {story.story_id}, of {count(story.size, 'title')}."
            if self.story_name:
                yield f"  Name:           {self.story_name}"
            yield f"  Representative: {story.representative}"

    def facts(self) -> Iterator[tuple[str, str]]:
        if self.source.text or self.source.note:
            yield "Text", self.source.text or f"({self.source.note})"
        if topic := self.topic:
            if topic.name:
                yield "Name", topic.name
            yield "Similarity", f"{self.similarity:.2f}"
            yield "Keywords", topic.keywords
            yield "Representative", topic.representative


def look_up_title(lookup: Lookup, text: str) -> TitleAnswer:
    """Return the title with this id, or else classify the text. A bare number is always an id."""
    found = _find_title(lookup, text)
    names = read_corrections(lookup.connection, lookup.result.output).names
    return replace(found, story_name=names.get(found.story.story_id)) if found.story else found


def _find_title(lookup: Lookup, text: str) -> TitleAnswer:
    member = lookup.member(text) if WHOLE_NUMBER.fullmatch(text) else lookup.find_member(text)
    if member:
        topic, [source] = lookup.cluster(member.cluster), lookup.source.of([member])
        placed = topic, member.similarity, member.reason, _story(lookup, member.story_id)
        return TitleAnswer(str(member.id), True, *placed, source)

    from peakflow.titles.algorithm.estimator import TitleTopics  # slow, and ids don't need it

    model = TitleTopics.load(lookup.model())
    clusters, similarities = model.place([text])
    story = _story(lookup, int(model.predict_stories([text])[0]))
    if topic := lookup.cluster(int(clusters[0])):
        return TitleAnswer(text, False, topic, float(similarities[0]), None, story)
    return TitleAnswer(text, False, None, None, "it has too little in common with any topic", story)


def _story(lookup: Lookup, story_id: int | None) -> sa.Row[Any] | None:
    stories = lookup.tables.rows["stories"]
    return next(iter(lookup.rows(stories, stories.c.story_id == story_id)), None)

"""What a published result says about one of its titles, or about any headline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from peakflow.report.wording import count
from peakflow.results.queries.lookup import WHOLE_NUMBER, Lookup


@dataclass(frozen=True)
class TitleAnswer:
    text: str
    is_id: bool  # whether `text` is the id of a clustered title, and not a typed headline
    topic: sa.Row[Any] | None
    similarity: float | None
    reason: str | None
    title: str | None = None  # for an id, as the source has it now

    def lines(self) -> Iterator[str]:
        name = f"Title {self.text}" if self.is_id else f"The headline “{self.text}”"
        text = [f"  Text:           {self.title}"] if self.title else []
        if (topic := self.topic) is None:
            yield f"{name} has no topic: {self.reason}."
            yield from text
            return
        yield f"{name} belongs to topic {topic.stable_id}, of {count(topic.size, 'title')}."
        yield from text
        if topic.name:
            yield f"  Name:           {topic.name}"
        yield f"  Similarity:     {self.similarity:.2f}"
        yield f"  Keywords:       {topic.keywords}"
        yield f"  Representative: {topic.representative}"


def look_up_title(lookup: Lookup, text: str) -> TitleAnswer:
    """A bare number is always taken for an id."""
    member = lookup.member(text) if WHOLE_NUMBER.fullmatch(text) else lookup.find_member(text)
    if member:
        topic = lookup.cluster(member.cluster)
        title = lookup.texts.of([member.id]).get(str(member.id)) if lookup.texts else None
        return TitleAnswer(str(member.id), True, topic, member.similarity, member.reason, title)

    from peakflow.titles.algorithm.estimator import TitleTopics  # slow, and ids don't need it

    clusters, similarities = TitleTopics.load(lookup.model()).place([text])
    if topic := lookup.cluster(int(clusters[0])):
        return TitleAnswer(text, False, topic, float(similarities[0]), None)
    return TitleAnswer(text, False, None, None, "it has too little in common with any topic")

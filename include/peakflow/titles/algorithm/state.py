"""Hold what a night passes to the next: the words of recent titles, their topics, and stories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.vectors.space import NO_TOPIC

# A title is forgotten after this many days. A week evens out weekdays and weekends; more would keep
# old news in the topics, and a deleted title's words in the model.
DAYS = 7
# The most titles that are passed on. More would help large tables, which need it least, and slow
# each fit.
MOST_TITLES = 20_000


@dataclass(frozen=True)
class TopicState:
    """Holds distinct segmented titles, newest first. Their ages are in days, and tonight's is 0.

    `topics` indexes `topic_ids`, which holds None for a topic that has no stable id yet. Until
    tonight's topics and stories are known, they are those of the night before.
    """

    titles: list[str] = field(default_factory=list)
    ages: list[int] = field(default_factory=list)
    topics: list[int] = field(default_factory=list)
    embeddings: list[bytes] = field(default_factory=list)  # empty without an embedding model
    topic_ids: list[int | None] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # one for each of `topic_ids`
    subjects: list[list[int]] = field(default_factory=list)  # each id's first keywords, hashed
    sections: dict[str, int] = field(default_factory=dict)  # each one's place in `topic_ids`
    copies: dict[str, int] = field(default_factory=dict)  # the rows of tonight's repeated titles
    stories: Stories = field(default_factory=Stories.of_labelled, compare=False)
    next_story_id: int = 1  # the one that `TitleTopics` hands out next

    def __len__(self) -> int:
        return len(self.titles)

    def with_tonight(
        self, titles: list[str], copies: list[int], embeddings: np.ndarray | None
    ) -> "TopicState":
        """Put tonight's titles first. One that is remembered keeps its topic."""
        rows = {title: row for row, title in enumerate(self.titles)}
        known = [rows.get(title) for title in titles]
        tonight = set(titles)
        older = self.take([row for title, row in rows.items() if title not in tonight])
        return replace(
            self,
            titles=titles + older.titles,
            copies={title: rows for title, rows in zip(titles, copies, strict=True) if rows > 1},
            ages=[0] * len(titles) + [age + 1 for age in older.ages],
            topics=[NO_TOPIC if row is None else self.topics[row] for row in known] + older.topics,
            embeddings=[row.tobytes() for row in (() if embeddings is None else embeddings)]
            + older.embeddings,
        )

    def take(self, rows: Sequence[int]) -> Self:
        return replace(
            self,
            titles=[self.titles[row] for row in rows],
            ages=[self.ages[row] for row in rows],
            topics=[self.topics[row] for row in rows],
            embeddings=[self.embeddings[row] for row in rows] if self.embeddings else [],
        )

    def skipping(self, days: int) -> Self:
        """Age the state by days without a run. A weekly run still finds the last run's titles."""
        aged = replace(self, ages=[age + days for age in self.ages])
        kept = aged.take([row for row, age in enumerate(aged.ages) if age < DAYS])
        return kept if len(kept) else replace(kept, stories=Stories.of_labelled())

    def fair_sample(self) -> list[int]:
        """Choose the rows to pass on, from each night in turn, so that none crowds others out."""
        ages = np.array(self.ages, int)
        turns = np.arange(len(ages)) - np.searchsorted(ages, ages)
        return np.sort(np.argsort(turns, kind="stable")[:MOST_TITLES]).tolist()

    def for_tomorrow(self) -> Self:
        kept = self.take([row for row, age in enumerate(self.ages) if age + 1 < DAYS])
        return replace(kept, copies={})

    def with_stable_ids(self, ids: Mapping[int, int]) -> Self:
        """Record the ids that the topics were published under."""
        return replace(self, topic_ids=[ids.get(at, old) for at, old in enumerate(self.topic_ids)])

    def embedding_matrix(self) -> np.ndarray | None:
        if not self.embeddings:
            return None
        return np.frombuffer(b"".join(self.embeddings), np.int8).reshape(len(self), -1)

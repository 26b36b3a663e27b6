"""Look up what a published result says about one user."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from peakflow.friends.reasons import SIMILAR
from peakflow.report.wording import count, escape_control_characters, number, text_table
from peakflow.results.queries.lookup import Lookup


@dataclass(frozen=True)
class UserAnswer:
    """Holds one user's rows from the result's tables."""

    member: sa.Row[Any]
    group: sa.Row[Any] | None
    recommendations: Sequence[sa.Row[Any]]
    absence: str | None = None  # why the recommendations are no longer there

    def lines(self) -> Iterator[str]:
        user, group = self.member.id, self.group
        if group is None:
            yield f"User {user} has no group: {self.member.reason}."
        else:
            yield f"User {user} is in group {group.stable_id}, of {count(group.size, 'user')}."
            if group.name:
                yield escape_control_characters(f"Its name: {group.name}.")
            profile = json.loads(group.profile)
            medians = (f"{name} {_typical(each)}" for name, each in profile.items())
            yield f"Its centre is user {group.center_id}. Its medians: {', '.join(medians)}."
        if self.recommendations:
            yield "Recommended friends:"
            yield from self._table()
        elif group is not None:
            yield self.absence or "No friends are recommended."

    def _table(self) -> list[str]:
        rows = [
            [each.position, each.friend_id, *_figures(each.distance, each.score), self.reason(each)]
            for each in self.recommendations
        ]
        return text_table(["position", "user", "distance", "score", "reason"], rows, ["reason"])

    @staticmethod
    def reason(recommendation: sa.Row[Any]) -> str:
        """Return a recommendation's reason. Release 0.2 stored none, and had only `SIMILAR`."""
        return recommendation.reason or SIMILAR


def _figures(*values: float | None) -> list[str]:
    return ["" if value is None else number(value) for value in values]


def _typical(column: dict[str, Any]) -> str:
    """Return a numeric column's median, or a category's commonest level."""
    if "median" in column:
        return number(column["median"])
    return escape_control_characters(next(iter(column["shares"]), "other"))


def look_up_user(lookup: Lookup, text: str) -> UserAnswer:
    member, pairs = lookup.member(text), lookup.tables.rows["recommendations"]
    recommendations = lookup.rows(pairs, pairs.c.id == member.id)
    absence = lookup.tables.absence(lookup.result, "recommendations")
    return UserAnswer(member, lookup.cluster(member.cluster), recommendations, absence)

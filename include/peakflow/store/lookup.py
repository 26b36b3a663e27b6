"""What a published result says about one user, or about one headline."""

import json
import re
import uuid
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.store import ledger, outputs
from peakflow.store.files import Files, model_of
from peakflow.store.ledger import Result
from peakflow.store.ledger_tables import Status, runs
from peakflow.store.result_tables import ResultTables

_WHOLE_NUMBER = re.compile(r" *-?[0-9]{1,38} *")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # NUL, and bytes that did not decode


@dataclass(frozen=True)
class Group:
    id: int
    size: int
    center_id: str
    profile: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Topic:
    id: int
    size: int
    representative: str
    keywords: str


@dataclass(frozen=True)
class User:
    id: str
    group: Group | None
    reason: str | None
    friends: list[tuple[str, float]] = field(default_factory=list)  # id and distance, nearest first


@dataclass(frozen=True)
class Title:
    text: str
    is_id: bool  # whether `text` is the id of a clustered title, and not a typed headline
    topic: Topic | None
    similarity: float | None
    reason: str | None


def result_of_run(connection: sa.Connection, dag_id: str, run_id: str) -> Result:
    """The result that a run published, while the views still show it."""
    results = ledger.results(connection, runs.c.dag_id == dag_id, runs.c.run_id == run_id)
    if not results:
        raise InputError("This run has published no result.")
    result = next((each for each in results if each.status == Status.PUBLISHED), None)
    if result is None:
        raise InputError(f"This run's result is {results[0].status}, so the views don't show it.")
    return result


def fitting_results(
    connection: sa.Connection, text: str, output: str | None, day: date | None
) -> list[Result]:
    """The results that `text` may be meant for: one an output, the day's or else the latest."""
    shown = _shown(connection, output, day)
    friends = [each for each in shown if each.dag_id == "friend_groups"]
    titles = [each for each in shown if each.dag_id != "friend_groups"]
    for results in (friends, titles):
        if holding := [each for each in results if _member(connection, each, text)]:
            return holding
    if titles and not _WHOLE_NUMBER.fullmatch(text):
        return titles
    places = choices(f"{each.output} ({each.day})" for each in shown)
    raise InputError(f"No row has the id {text!r} in: {places}.")


def look_up(
    connection: sa.Connection, result: Result, text: str, files: Files, root: str
) -> User | Title:
    """`text` is a row's id or, among titles, any headline. `root` holds the topic models."""
    tables, member = outputs.tables_of(connection, result.output), _member(connection, result, text)
    if member and result.dag_id == "friend_groups":
        return _user(connection, tables, member)
    if member:
        topic = _topic(connection, tables, result.result_id, member.cluster)
        return Title(str(member.id), True, topic, member.similarity, member.reason)
    if result.dag_id == "friend_groups" or _WHOLE_NUMBER.fullmatch(text):
        raise InputError(f"No row has the id {text!r} in the result for {result.day}.")
    cluster, similarity = _place(text, files, model_of(root, result.result_id))
    if topic := _topic(connection, tables, result.result_id, cluster):
        return Title(text, False, topic, similarity, None)
    return Title(text, False, None, None, "it has nothing in common with any topic")


def _shown(connection: sa.Connection, output: str | None, day: date | None) -> list[Result]:
    if output:
        outputs.tables_of(connection, output)  # an unknown output lists the known ones
        published = ledger.published(connection, output)
    else:
        published = ledger.results(connection, runs.c.status == Status.PUBLISHED)
    if not published:
        raise InputError("Nothing is published yet. Run friend_groups or title_topics first.")
    newest = {each.output: each for each in reversed(published) if day in (None, each.day)}
    if not newest:
        days = dict.fromkeys(each.day for each in published)
        raise InputError(f"Nothing is published for {day}. Published days: {choices(days)}.")
    return [newest[name] for name in sorted(newest)]


def _member(connection: sa.Connection, result: Result, text: str) -> sa.Row[Any] | None:
    members = outputs.tables_of(connection, result.output).rows["members"]
    key = _as_id(text, members.c.id.type)
    if key is None:
        return None
    query = members.select().where(members.c.result_id == result.result_id, members.c.id == key)
    return connection.execute(query).first()


def _as_id(text: str, kind: sa.types.TypeEngine[Any]) -> Any:
    """The text as a value of the id column, or None if the column can't hold it."""
    if isinstance(kind, sa.Integer):
        return (
            int(text) if _WHOLE_NUMBER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None
        )
    if isinstance(kind, sa.Numeric):
        return Decimal(text) if _WHOLE_NUMBER.fullmatch(text) else None
    if isinstance(kind, sa.Uuid):
        try:
            return str(uuid.UUID(text.strip()))
        except ValueError:
            return None
    return None if _UNSTORABLE.search(text) else text


def _user(connection: sa.Connection, tables: ResultTables, member: sa.Row[Any]) -> User:
    row = _cluster(connection, tables, member.result_id, member.cluster)
    if row is None:
        return User(str(member.id), None, member.reason)
    pairs = tables.rows["recommendations"]
    mine = pairs.select().where(pairs.c.result_id == member.result_id, pairs.c.id == member.id)
    friends = connection.execute(mine.order_by(pairs.c.position))
    group = Group(row.stable_id, row.size, str(row.center_id), json.loads(row.profile))
    return User(str(member.id), group, None, [(str(f.friend_id), f.distance) for f in friends])


def _topic(
    connection: sa.Connection, tables: ResultTables, result_id: str, cluster: int | None
) -> Topic | None:
    row = _cluster(connection, tables, result_id, cluster)
    return Topic(row.stable_id, row.size, row.representative, row.keywords) if row else None


def _cluster(
    connection: sa.Connection, tables: ResultTables, result_id: str, cluster: int | None
) -> sa.Row[Any] | None:
    clusters = tables.clusters
    query = clusters.select().where(
        clusters.c.result_id == result_id, clusters.c.cluster == cluster
    )
    return connection.execute(query).first()


def _place(headline: str, files: Files, model: str) -> tuple[int, float]:
    from peakflow.titles.algorithm.estimator import TitleTopics  # slow, and ids don't need it

    try:
        content = files.read(model)
    except FileNotFoundError:
        raise InputError(
            f"The topic model {model} is missing. Run title_topics again to write a new one."
        ) from None
    clusters, similarities = TitleTopics.load(content).place([headline])
    return int(clusters[0]), float(similarities[0])

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from peakflow import TitleTopics
from peakflow.errors import InputError
from peakflow.flow.metadata.published import open_lookup
from peakflow.friends.algorithm.matching import signature
from peakflow.friends.summaries import Group, Percentiles
from peakflow.pipeline import answer, result_kind
from peakflow.results.publication import Publication
from peakflow.results.queries.lookup import fitting, open_lookups
from peakflow.storage.files import LocalFiles, model_of
from peakflow.store.database import connect
from peakflow.summaries import ResultSummary
from peakflow.titles.summaries import DescribedTopic
from tests.results.results import exported, write_rows
from tests.runs import new_request

PROFILE = {"views": Percentiles(1, 2, 3)}
SIGNATURE = signature(3, np.arange(3), np.ones((3, 1)), ["views"], True)
HEADLINES = ["team wins the final", "team loses the final", "bank cuts rates", "bank lifts rates"]


@dataclass
class Results:
    url: str
    root: str

    def users(self, ids=(1, 2, 3, 4), kind="integer", output="friend", day="2026-03-01", run="run"):
        """The first three are a group, and the last is an outlier."""
        first, second, third, outlier = ids
        group = Group(
            cluster=0, size=3, signature=SIGNATURE, center_id=str(second), profile=PROFILE
        )
        rows = {
            "members": [*((each, 0, None) for each in ids[:3]), (outlier, None, "outlier")],
            "recommendations": [
                (first, second, 2, 0.75),  # as 0.2 stored it
                (first, third, 1, 0.5, 0.25, 4, "4 friends in common"),
                (outlier, first, 1, None, 0.5, 0, "Popular in the community"),
            ],
        }
        return self._publish("friend_groups", run, output, day, kind, [group], rows)

    def titles(self):
        model = TitleTopics(2, similarity="terms", initial_centers=HEADLINES[::2]).fit(HEADLINES)
        topics = [
            DescribedTopic(
                cluster=at, size=2, signature={}, representative=each, keywords=["a"], samples=[]
            )
            for at, each in enumerate(HEADLINES[::2])
        ]
        rows = {"members": [(71, 0, 0.9, None), (72, 1, 0.8, None), (73, None, None, "no words")]}
        result = self._publish(
            "title_topics", "run", "title", "2026-03-01", "integer", topics, rows
        )
        LocalFiles().write(model_of(self.root, result), model.model_.to_bytes())
        return result

    def ask(self, text, output=None, day=None):
        with connect(self.url).connect() as connection:
            [lookup] = fitting(open_lookups([connection], output, day, open_lookup), text)
            return answer(lookup, text)

    def _publish(self, pipeline, run_id, output, day, id_kind, clusters, rows):
        request = new_request(pipeline, self.root, day, run_id, output=output)
        export = exported("source", id_kind, len(rows["members"]))
        result = ResultSummary(rows=export.rows, clusters=clusters, stamp=uuid4().hex)
        publication = Publication.open(
            connect(self.url), replace(request, has_own_root=True), export, result, result_kind
        )
        for name, values in rows.items():
            write_rows(self.url, publication, name, values)
        publication.publish()
        return publication.result_id


@pytest.fixture
def results(database_url, tmp_path):
    return Results(database_url, str(tmp_path))


@pytest.mark.parametrize(
    "kind, ids",
    [
        ("integer", (2**63 - 1, -2, 3, 4)),
        ("number", tuple(str(10**30 + at) for at in range(4))),
        ("text", ("007", "7", "o'Brien, %", "用户")),
        ("uuid", tuple(f"0000000{at}-0000-4000-8000-00000000000a" for at in range(4))),
    ],
)
def test_a_user_has_a_group_and_friends_in_order(results, kind, ids):
    results.users(ids, kind)
    first, second, third, outlier = map(str, ids)
    user = results.ask(first)
    assert (str(user.member.id), user.group.stable_id, user.group.size) == (first, 1, 3)
    assert str(user.group.center_id) == second
    friends = [(str(each.friend_id), each.distance) for each in user.recommendations]
    assert friends == [(third, 0.5), (second, 0.75)]
    alone = list(results.ask(outlier).lines())
    assert alone[:2] == [f"User {outlier} has no group: outlier.", "Recommended friends:"]
    assert alone[3].endswith(" 0.5  Popular in the community")
    assert list(results.ask(third).lines())[-1] == "No friends are recommended."
    for stranger in ("9" * 19, "9" * 5000, "' OR 1=1 --", "\0", "\udcff", "3.5"):
        with pytest.raises(InputError, match="No row has the id"):
            results.ask(stranger)


def test_the_latest_day_answers_unless_one_is_named(results):
    results.users((5, 6, 7, 1), day="2026-03-02")
    results.users(day="2026-03-01")
    assert results.ask(" 1 ").group is None
    assert results.ask("1", day=date(2026, 3, 1)).group.size == 3
    with pytest.raises(InputError, match="Published days: 2026-03-02, 2026-03-01"):
        results.ask("1", day=date(2026, 3, 3))


def test_a_headline_is_placed_by_the_published_model(results):
    results.users()
    published = results.titles()
    found = results.ask("Bank holds rates")
    assert (found.topic.stable_id, found.topic.representative) == (2, "bank cuts rates")
    assert results.ask("zebra").topic is None
    assert (results.ask("71").topic.stable_id, results.ask("73").reason) == (1, "no words")
    with pytest.raises(InputError, match="No row has the id '99'"):
        results.ask("99")
    LocalFiles().delete(model_of(results.root, published))
    with pytest.raises(InputError, match="is missing"):
        results.ask("Bank holds rates")


def test_an_unknown_output_or_an_empty_database_says_what_there_is(results):
    with pytest.raises(InputError, match="Nothing is published yet"):
        results.ask("1")
    results.users()
    with pytest.raises(InputError, match="Outputs: friend"):
        results.ask("1", output="typo")


def test_show_guesses_the_output_or_lists_the_choices(tmp_path):
    results = Results(f"sqlite:///{tmp_path}/results.db", str(tmp_path))
    database = {"conn_type": "sqlite", "host": f"{tmp_path}/results.db"}
    environment = {
        "AIRFLOW_CONN_PEAKFLOW_RESULTS": json.dumps(database),
        "HOME": results.root,
    }

    def show(*words, stdout=subprocess.PIPE):
        peakflow = Path(sys.executable).with_name("peakflow")
        command = [peakflow, "--airflow-home", tmp_path, "show", *words]
        return subprocess.run(
            command, env=environment, stdout=stdout, stderr=subprocess.PIPE, text=True
        )

    results.users(output="demo_friend")
    results.users()
    assert show("1").stdout.splitlines() == [
        "User 1 is in group 1, of 3 users.",
        "Its centre is user 2. Its medians: views 2.",
        "Recommended friends:",
        "  position  user  distance  score  reason",
        "         1     3       0.5   0.25  4 friends in common",
        "         2     2      0.75         Similar profile",
        "From the output friend, for 2026-03-01.",
    ]
    results.titles()
    assert "“team wins” belongs to topic 1" in show("team", "wins").stdout
    results.users(output="other")
    refused = show("1")
    assert refused.returncode == 1
    assert "--output: demo_friend, friend, other" in refused.stderr

    with subprocess.Popen(["true"], stdin=subprocess.PIPE) as reader:  # as `head` soon is
        reader.wait()
        unread = show("1", "--output", "friend", stdout=reader.stdin)
    assert (unread.returncode, unread.stderr) == (141, "")

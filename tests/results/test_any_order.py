"""Days run, rerun, backfilled and rolled back in any order, and what the views then say."""

import random
from datetime import date
from itertools import count

import pytest

from peakflow.clusters.trend import is_falling, is_rising
from peakflow.pipeline import result_kind
from peakflow.results import ledger
from peakflow.results.warm_start import previous_result
from peakflow.store.database import connect
from tests.results.results import Draft, query, write_rows
from tests.runs import new_request

THINGS = ["dam", "vote", "fire", "cup", "tax"]


class Newsroom:
    """Runs days as the jobs do. Each thing in the news is both a topic and a story."""

    def __init__(self, url):
        self.url, self.engine = url, connect(url)
        self.states = {}  # by result: each thing's topic id and story id

    def open(self, day, sizes, warm=True, keeps_quiet=False):
        day = date(2026, 1, day)
        request = new_request("title_topics", day=day)
        with self.engine.connect() as connection:
            previous = previous_result(connection, request, "titles", [], result_kind)
        state = self.states[previous.result_id] if previous and warm else {}
        topics = {
            thing: {"size": size, "name": thing, "continues": state.get(thing, [None])[0]}
            for thing, size in sizes.items()
        }
        quiet = {t: ids for t, ids in state.items() if t not in sizes and keeps_quiet}
        draft = Draft(self.url, day, topics, quiet=[ids[0] for ids in quiet.values()])
        first = int(f"{day:%Y%m%d}") * 100_000
        held = [ids[1] for ids in state.values() if first < ids[1] < first + 100_000]
        unused = count(max(held, default=first) + 1)
        own = {thing: state[thing][1] if thing in state else next(unused) for thing in sizes}
        stories = [
            {"story_id": id, "size": sizes[thing], "keywords": thing}
            | {"first_day": date.fromisoformat(str(id // 100_000))}
            for thing, id in own.items()
        ]
        renumbered = draft.publication.add_subclusters(stories)
        topic_ids = draft.publication.summary().ids
        self.states[draft.id] = quiet | {
            thing: (topic_ids[at], renumbered.get(id, id))
            for at, (thing, id) in enumerate(own.items())
        }
        return draft

    def run(self, day, sizes, **options):
        return self.open(day, sizes, **options).publish()

    def rows(self, columns, view):
        found = query(self.url, f"SELECT day, {columns} FROM title_{view}")
        return [(day_of(day), *rest) for day, *rest in found]


def day_of(value):
    return int(str(value)[-2:])


def trend(thing, today, before):
    counts = today.get(thing, 0), before.get(thing, 0), sum(today.values()), sum(before.values())
    return "rising" if is_rising(*counts) else "falling" if is_falling(*counts) else "steady"


def check(room, shown, meanings):
    """Compare the views with `shown`, each published day's sizes."""
    topics = room.rows("topic_id, keywords, size", "topics")
    stories = room.rows("story_id, keywords, size, previous_size, trend, first_day", "stories")
    for rows in (topics, stories):
        assert {(r[0], r[2]): r[3] for r in rows} == {
            (day, thing): size for day, sizes in shown.items() for thing, size in sizes.items()
        }
        assert all(meanings.setdefault(row[1], row[2]) == row[2] for row in rows)
        assert len({row[1] for row in rows}) == len({row[2] for row in rows})

    days = sorted(shown)
    before = {day: shown[days[at - 1]] if at else {} for at, day in enumerate(days)}
    seen = {thing: [day for day in days if thing in shown[day]] for thing in THINGS}
    for day, _, thing, _, previous_size, change, first_day in stories:
        assert previous_size == before[day].get(thing, 0)
        week = [shown[each] for each in days if each < day][-7:]
        shares = [each[thing] / sum(each.values()) for each in week if thing in each]
        total = sum(before[day].values())
        usual = total * sum(shares) / max(len(shares), 1)
        expected = trend(thing, shown[day], {thing: usual, "others": total - usual})
        has_peaked = expected == "rising" and shown[day][thing] < previous_size
        assert change == ("steady" if has_peaked else expected)
        assert day_of(first_day) == seen[thing][0] or day_of(first_day) < days[0]

    changes = room.rows("name, status, size, previous_size, trend", "changes")
    listed = [(day, thing) for day, thing, *_ in changes]
    assert len(listed) == len(set(listed))
    assert set(listed) >= {(day, thing) for day in days for thing in shown[day] | before[day]}
    for day, thing, status, *figures in changes:
        sizes = [each.get(thing, 0) for each in (shown[day], before[day])]
        assert figures == [*sizes, trend(thing, shown[day], before[day])]
        if sizes[0]:
            assert status == ("new" if day == seen[thing][0] else "continued")
        else:
            assert seen[thing][0] < day
            assert status in (["quiet"] if day < seen[thing][-1] else ["quiet", "ended"])


@pytest.mark.parametrize("seed", range(2))
def test_ids_and_changes_stay_true_in_any_order(database_url, seed):
    chance, room = random.Random(seed), Newsroom(database_url)
    versions, writing, meanings = {}, [], {}  # each day's published sizes, oldest first
    for _ in range(20):
        if versions and chance.random() < 0.25:
            day = chance.choice(sorted(versions))
            ledger.roll_back(room.engine, "title", date(2026, 1, day))
            versions[day].pop()
            versions = {day: each for day, each in versions.items() if each}
        else:
            day, things = chance.randint(10, 15), chance.sample(THINGS, chance.randint(1, 4))
            sizes = {thing: chance.choice([5, 6, 60]) for thing in things}
            options = {"warm": chance.random() < 0.7, "keeps_quiet": chance.random() < 0.5}
            writing.append((room.open(day, sizes, **options), day, sizes))
        while writing and chance.random() < 0.75:  # the others overlap the next run
            draft, day, sizes = writing.pop(chance.randrange(len(writing)))
            draft.publish()
            versions.setdefault(day, []).append(sizes)
        check(room, {day: each[-1] for day, each in versions.items()}, meanings)


def test_a_middle_day_is_rerun_without_one_of_its_stories(database_url):
    room = Newsroom(database_url)
    room.run(10, {"cup": 30})
    room.run(11, {"cup": 30, "dam": 5, "vote": 30})
    room.run(12, {"cup": 30, "dam": 5, "vote": 30})
    room.run(11, {"cup": 30, "vote": 30, "fire": 5})

    stories = room.rows("keywords, story_id, trend", "stories")
    assert len({row[1:3] for row in stories}) == len({row[2] for row in stories}) == 4
    assert (12, "vote", 2026011100002, "steady") in stories


def test_a_topic_begins_on_a_day_that_is_backfilled(database_url):
    room = Newsroom(database_url)
    for day, sizes in ((10, {"cup": 9}), (12, {"cup": 9, "dam": 9}), (11, {"dam": 9, "cup": 9})):
        room.run(day, sizes)

    dam = [row for row in room.rows("topic_id, status", "changes") if row[1] != 1]
    assert dam == [(11, 2, "new"), (12, 2, "continued")]
    first_days = room.rows("keywords, first_day", "stories")
    assert {day_of(first) for _, thing, first in first_days if thing == "dam"} == {11}


def test_a_topic_is_quiet_while_its_model_keeps_it_and_then_continues_or_ends(database_url):
    room = Newsroom(database_url)
    room.run(10, {"cup": 9, "dam": 9, "tax": 9})
    for day in (11, 12):
        room.run(day, {"cup": 9}, keeps_quiet=True)
    assert room.rows("name", "topics_latest") == [(12, "cup")]
    assert room.rows("name, status", "changes_latest")[1:] == [
        (12, "dam", "quiet"),
        (12, "tax", "quiet"),
    ]
    room.run(13, {"cup": 9, "dam": 9})

    changes = room.rows("name, status", "changes")
    course = {thing: [row[2] for row in changes if row[1] == thing] for thing in ("dam", "tax")}
    assert course == {
        "dam": ["new", "quiet", "quiet", "continued"],
        "tax": ["new", "quiet", "quiet", "ended"],
    }


def test_moves_lists_the_rows_that_changed_cluster_since_the_published_day_before(database_url):
    def night(day, words, clusters):
        draft = Draft(database_url, f"2026-01-{day}", words)
        write_rows(database_url, draft.publication, "members", list(clusters.items()))
        return draft.publish()

    def moves(view):
        rows = query(database_url, f"SELECT id, day, from_topic_id, to_topic_id FROM {view}")
        return [(id, day_of(day), *ends) for id, day, *ends in rows]

    night(10, ["a", "b"], {1: 0, 2: 0, 3: 1, 4: None, 5: None, 6: 0})
    night(12, ["b", "a"], {1: 1, 2: 0, 3: None, 4: 1, 5: None, 7: 0})
    assert moves("title_moves") == [(2, 12, 1, 2), (3, 12, 2, None), (4, 12, None, 1)]

    night(11, ["a", "b"], {1: 0, 2: 1, 3: 1})
    assert moves("title_moves") == [(2, 11, 1, 2), (3, 12, 2, None)]
    assert moves("title_moves_latest") == [(3, 12, 2, None)]

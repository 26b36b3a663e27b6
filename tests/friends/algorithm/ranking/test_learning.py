from dataclasses import replace

import numpy as np
import pytest

from peakflow.friends.algorithm.ranking.candidates import CandidateTable
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.learning import learn
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.ranker import Ranker
from peakflow.friends.algorithm.ranking.splits import FOLDS, splits
from tests.friends.algorithm.ranking.graphs import (
    changing_fashions,
    check_lists,
    community,
    dense,
    keys,
    lists_of,
    random_pairs,
    site,
)


def test_on_a_random_graph_every_recall_is_at_chance():
    size = 600
    _, evaluation = learn(community(size, random_pairs(size, 9000)), keys(size))
    assert set(evaluation.recall) == {"learnt", "common friends", "most popular"}
    chance = 10 / (size - 28)  # each user knows 27 others
    assert list(evaluation.recall.values()) == pytest.approx([chance] * 3, abs=0.012)


def test_no_split_to_learn_from_holds_a_pair_of_the_hold_out():
    whole = community(600, site(600)[1].to_numpy())
    hold_out, others = splits(whole, keys(600))
    hidden, others = hold_out.hidden.lists.toarray(), list(others)
    assert (hidden == hidden.T).all() and hidden.sum() == 2 * hold_out.pairs
    assert hold_out.pairs == pytest.approx(360, rel=0.15) and len(others) == FOLDS - 1
    rest = whole.graph.lists.toarray() & ~hidden
    assert (hold_out.known.graph.lists.toarray() == rest).all()
    for each in others:
        assert (each.known.graph.lists.toarray() ^ each.hidden.lists.toarray() == rest).all()


def test_with_times_the_ranker_follows_the_fashion():
    pairs, times = changing_fashions()
    method, evaluation = learn(whole := community(500, pairs, times=times), keys(500))
    recall = evaluation.recall
    assert evaluation.hold_out == "latest" and evaluation.hidden_pairs == pytest.approx(185, abs=20)
    assert min(recall["learnt"], recall["recently popular"]) > 0.2 > 0.1 > recall["most popular"]
    firsts = lists_of(whole, method).query("position == 1")["friend_id"]
    assert firsts.between(23, 28).mean() > 0.8


@pytest.mark.parametrize(("lead", "chosen"), [(0.01, "learnt"), (0.1, "recently popular")])
def test_on_the_latest_pairs_a_baseline_must_lead_by_more_than_chance(monkeypatch, lead, chosen):
    def recalls(_, users, methods):
        found = np.arange(len(users)) % 2 * 0.8
        names = (each.name for each in methods)
        return {name: found + lead * (name == "recently popular") for name in names}

    monkeypatch.setattr("peakflow.friends.algorithm.ranking.learning._recalls", recalls)
    monkeypatch.setattr("peakflow.friends.algorithm.ranking.ranker.STEPS", 20)
    pairs, times = changing_fashions()
    assert learn(community(500, pairs, times=times), keys(500))[0].name == chosen


def test_no_later_pair_leaks_into_what_is_measured(monkeypatch):
    """Other pairs in the hold-out leave the measured ranker and its lists as they were."""
    fit, seen = Ranker.fit, []
    monkeypatch.setattr(Ranker, "fit", lambda *given: seen[-1].append(given[0]) or fit(*given))
    monkeypatch.setattr("peakflow.friends.algorithm.ranking.ranker.STEPS", 20)
    pairs, times = changing_fashions()
    _, firsts = np.unique(np.sort(pairs), axis=0, return_index=True)
    pairs = pairs[np.sort(firsts)]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    times, known = times[: len(pairs)], dense(520, pairs)
    # The last pairs go to strangers instead, and to users who have not been seen before.
    swapped, strangers = pairs.copy(), np.argwhere(np.triu(known == 0, 1))
    swapped[-150:] = np.random.default_rng(0).permutation(strangers)[:150]
    scores = []
    for each in (pairs, swapped):
        seen.append([])
        whole = community(520, each, times=times)
        learn(whole, keys(520))
        before = splits(whole, keys(520))[0].known
        candidates = CandidateTable.find(before, np.arange(400), 10)
        assert candidates.others.max() < 500
        scores.append(PairFeatures(before)(candidates))
    assert np.array_equal(seen[0][0], seen[1][0])
    assert np.array_equal(*scores)


@pytest.mark.parametrize("kind", ["one time", "a late bulk import", "all at sign-up"])
def test_times_that_tell_too_little_give_way_to_random_pairs(kind):
    pairs = site(600)[1].to_numpy()
    times = {
        "one time": np.zeros(len(pairs)),
        "a late bulk import": np.minimum(np.arange(len(pairs)), 1000.0),
        "all at sign-up": pairs.max(axis=1).astype(float),
    }
    hold_out, _ = splits(community(600, pairs, times=times[kind]), keys(600))
    assert hold_out.kind == "random" and hold_out.pairs > 300


def test_a_ranker_that_loses_gives_way_to_the_best_baseline(monkeypatch):
    fit = Ranker.fit

    def upside_down(*examples):
        ranker = fit(*examples)
        return replace(ranker, output=-ranker.output)

    monkeypatch.setattr(Ranker, "fit", upside_down)
    pairs = site(600)[1].to_numpy()
    whole = community(600, pairs)
    method, evaluation = learn(whole, keys(600))
    assert method.ranker is None
    assert evaluation.recall[method.name] == max(evaluation.recall.values())
    assert evaluation.recall["learnt"] < evaluation.recall[method.name] / 2


@pytest.mark.parametrize("name", ["common friends", "most popular"])
def test_a_baselines_lists_are_sound(name):
    pairs = site(300)[1].to_numpy()
    whole = community(300, pairs)
    lists = lists_of(whole, Method(name))
    check_lists(lists, 300, pairs, 10)
    lists = lists[whole.graph.degrees[lists["id"]] > 0]
    counts = whole.graph.degrees[lists["friend_id"]]
    assert (lists["score"] == (counts if name == "most popular" else lists["mutual_friends"])).all()


def test_a_hub_with_200_000_friends_gets_its_list_and_is_a_friend_in_common():
    size = 200_021
    star = np.column_stack([np.zeros(200_000, int), np.arange(1, 200_001)])
    whole = community(size, np.vstack([star, [(1, size - 1), (2, size - 1)]]))
    lists = lists_of(whole, Method("common friends"), [0, 9])
    hub, member = (own for _, own in lists.groupby("id"))
    assert len(hub) == 10 and hub["friend_id"].min() > 200_000
    assert hub.iloc[0][["friend_id", "reason"]].tolist() == [size - 1, "2 friends in common"]
    assert member["reason"].tolist() == ["1 friend in common"] * 10


@pytest.mark.parametrize("first_friend", ["a star", "the nearest member"])
def test_newcomers_are_offered_whatever_first_friends_have_been(first_friend):
    size = 1000
    nearest = [(user, (user ^ 1) + 2 * step) for user in range(10, 980) for step in range(10)]
    friends = {
        "a star": lambda user: user // 10 % 5 + 1,
        "the nearest member": lambda user: user ^ 1,
    }
    pairs = [(user, friends[first_friend](user)) for user in range(10, 900)]
    whole = community(size, [*pairs, *random_pairs(200, 900)], nearest)
    method, evaluation = learn(whole, keys(size))
    lists = lists_of(whole, method, range(900, 980))
    assert (lists["friend_id"] == lists["id"].map(friends[first_friend])).sum() > 60
    assert evaluation.recall_by_friends["no friend"] > 0.6

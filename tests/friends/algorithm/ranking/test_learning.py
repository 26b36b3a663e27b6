from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from peakflow.friends.algorithm.ranking import learning
from peakflow.friends.algorithm.ranking.learning import learn, pair_folds
from peakflow.friends.algorithm.ranking.lists import recommend
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.ranker import Ranker
from tests.friends.algorithm.ranking.graphs import (
    check_lists,
    community,
    keys,
    random_pairs,
    site,
)


def test_on_a_random_graph_every_recall_is_at_chance():
    size = 600
    _, evaluation = learn(community(size, random_pairs(size, 9000)), keys(size))
    assert set(evaluation.recall) == {"learnt", "common friends", "most popular"}
    chance = 10 / (size - 28)  # each user knows 27 others
    assert list(evaluation.recall.values()) == pytest.approx([chance] * 3, abs=0.012)


def test_training_sees_no_pair_of_the_hold_out(monkeypatch):
    whole, trained = community(600, site(600)[1].to_numpy()), []
    monkeypatch.setattr(learning, "_train", lambda known, _: trained.append(known.graph))
    _, evaluation = learn(whole, keys(600))

    hidden = whole.graph.select(pair_folds(whole.graph, keys(600)) == 0).lists.toarray()
    assert (hidden == hidden.T).all() and hidden.sum() == 2 * evaluation.hidden_pairs
    assert evaluation.hidden_pairs == pytest.approx(360, rel=0.15)
    assert (trained[0].lists.toarray() == whole.graph.lists.toarray() & ~hidden).all()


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
    lists = pa.concat_tables(recommend(whole, Method(name), np.arange(300), 10)).to_pandas()
    check_lists(lists, 300, pairs, 10)
    lists = lists[whole.graph.degrees[lists["id"]] > 0]
    counts = whole.graph.degrees[lists["friend_id"]]
    assert (lists["score"] == (counts if name == "most popular" else lists["mutual_friends"])).all()


def test_a_hub_with_200_000_friends_gets_its_list_and_is_a_friend_in_common():
    size = 200_021
    star = np.column_stack([np.zeros(200_000, int), np.arange(1, 200_001)])
    whole = community(size, np.vstack([star, [(1, size - 1), (2, size - 1)]]))
    lists = recommend(whole, Method("common friends"), np.array([0, 9]), 10)
    hub, member = (own for _, own in pa.concat_tables(lists).to_pandas().groupby("id"))
    assert len(hub) == 10 and hub["friend_id"].min() > 200_000
    assert hub.iloc[0][["friend_id", "reason"]].tolist() == [size - 1, "2 friends in common"]
    assert member["reason"].tolist() == ["1 friend in common"] * 10


@pytest.mark.parametrize("first_friend", ["a star", "the nearest member"])
def test_newcomers_keep_their_nearest_members_unless_the_hold_out_shows_better(first_friend):
    size = 1000
    nearest = [(user, (user ^ 1) + 2 * step) for user in range(10, 980) for step in range(10)]
    friends = {"a star": lambda user: user % 5, "the nearest member": lambda user: user ^ 1}
    pairs = [(user, friends[first_friend](user)) for user in range(10, 980)]
    whole = community(size, [*pairs, *random_pairs(100, 600)], nearest)
    method, _ = learn(whole, keys(size))
    assert method.nearest_for_newcomers == (first_friend == "the nearest member")

import numpy as np

from peakflow.friends.algorithm.ranking import graph
from peakflow.friends.algorithm.ranking.graph import FRIEND_CAP
from peakflow.friends.algorithm.ranking.pairs import NOBODY, PairReading, count_pairs, numbers_of
from tests.friends.algorithm.ranking.graphs import community, dense, entries, keys, random_pairs


def test_each_row_of_a_friends_table_is_counted_once():
    rows = [(0, 1), (1, 0), (0, 1), (2, 1), (2, 2), (2, 2), (NOBODY, 1), (0, NOBODY), (NOBODY,) * 2]
    table = entries(rows, times=np.array([5.0, 3, 4, 7, *[0] * 5]))
    listed, _, tally = PairReading().lists(keys(4), table, table.swapped, entries([]))
    assert (listed.users.tolist(), listed.friends.tolist()) == ([0, 1, 1, 2], [1, 0, 2, 1])
    assert listed.times.tolist() == [3, 3, 7, 7]
    passed_over = {"duplicates": 1, "self_pairs": 2, "unknown": 3}
    assert count_pairs(tally, False) == {"pairs": 2, "mirrored": 1} | passed_over

    follows, _, tally = PairReading(directed=True).lists(keys(4), table, table.swapped, entries([]))
    assert (follows.friends.tolist(), follows.times.tolist()) == ([1, 0, 1], [4, 3, 7])
    assert count_pairs(tally, True) == {"pairs": 3, "mirrored": 0} | passed_over


def test_a_key_that_no_user_has_is_nobody():
    found = numbers_of(np.array([5, 7, 9]), np.array([9, 5, 6, 10, 0, NOBODY]))
    assert found.tolist() == [2, 0, NOBODY, NOBODY, NOBODY, NOBODY]


def test_mutual_friends_are_exact_for_hubs_too():
    size = 2 * FRIEND_CAP
    pairs = [*random_pairs(size, 2000), *((hub, at) for hub in (0, 9) for at in range(20, size))]
    true, built = dense(size, pairs), community(size, pairs).graph
    users, others = np.divmod(np.arange(12 * size), size)
    assert built.are_friends(users, others).tolist() == true[users, others].tolist()
    assert built.in_common(users, built, others).tolist() == (true @ true)[users, others].tolist()


def test_the_estimated_clustering_is_near_the_true():
    clique = [(one, other) for one in range(30) for other in range(one)]
    pairs = [*clique, *random_pairs(120, 1500)]
    friends, found = dense(121, pairs)[:120, :120], community(121, pairs).graph.clustering()
    true = (friends @ friends * friends).sum(axis=1) / (
        friends.sum(axis=1) ** 2 - friends.sum(axis=1)
    )
    assert np.abs(found[:120] - true).mean() < 0.04 and found[120] == 0


def test_a_hubs_list_is_thinned_evenly_and_the_others_stay_whole():
    size = 3 * FRIEND_CAP + 1
    capped = community(size, [(0, at) for at in range(1, size)]).graph.capped
    assert capped.friends_of(np.array([0]))[1].tolist() == list(range(1, size, 3))
    assert capped.degrees[1:].tolist() == [1] * (size - 1)


def test_passes_over_the_graph_do_not_depend_on_their_chunks(monkeypatch):
    monkeypatch.setattr(graph, "_ENTRIES_A_CHUNK", 7)
    pairs = random_pairs(60, 80)
    true, built, values = dense(60, pairs), community(60, pairs).graph, np.arange(60.0)
    assert built.sum_over_friends(values).tolist() == (true @ values).tolist()
    even = built.select(built.lists.indices % 2 == 0)
    assert (even.lists.toarray() == true * (values % 2 == 0)).all()

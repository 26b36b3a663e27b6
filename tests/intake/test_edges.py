import gzip

import pytest

from peakflow.errors import InputError

PAIRS = {"user_id": [1, 1, 9007199254740993], "friend_id": [2, 3, 1]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ca.txt", "# Graph\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n1\t3\r\n9007199254740993\t1\r\n"),
        ("plain.txt", "1 2\n\n1   3\n9007199254740993 1"),
        ("out.karate", "% sym unweighted\n% 3 4 4\n1 2 \n1 3 \n9007199254740993 1 \n"),
        ("named.txt", "user_id friend_id\n1 2\n1 3\n9007199254740993 1\n"),
        ("ca.txt.gz", gzip.compress(b"# Graph\n1\t2\n1\t3\n9007199254740993\t1\n")),
    ],
)
def test_an_edge_list_gives_its_pairs_with_no_option(desk, name, text):
    assert desk.load(text, name) == PAIRS


def test_a_weight_and_a_unix_time_get_their_columns(desk):
    assert desk.load("% asym\n1 2 -1 1082040961\n", "out.otc") == {
        "user_id": [1],
        "friend_id": [2],
        "weight": [-1],
        "created_at": ["2004-04-15 14:56:01+00:00"],
    }
    assert list(desk.load("1 2 1082040961\n", "a.txt", "b"))[2:] == ["created_at"]


def test_titles_with_hashtags_and_numbers_stay_titles(desk):
    titles = ["#话题# 一", "2 0", "% of voters"]
    assert desk.load("\n".join([*titles, "Rates rise"]), "a.txt")["title"][:3] == titles
    assert desk.load("#话题# 一\n#话题# 二", "a.txt", "b")["title"] == ["#话题# 一", "#话题# 二"]


def test_a_broken_edge_is_refused_by_its_line(desk):
    with pytest.raises(InputError, match="line 101: '7' is not 2 numbers"):
        desk.load("1 2\n" * 100 + "7\n", "a.txt")


@pytest.mark.parametrize("text", ["0\t1,2,3\n7\t\n1\t0\n", "# Friends\n0: 1, 2, 3\n1: 0\n"])
def test_an_adjacency_list_gives_a_row_for_each_friend(desk, text):
    assert desk.load(text, "a.txt") == {"user_id": [0, 0, 0, 1], "friend_id": [1, 2, 3, 0]}
    assert desk.load("0\t1,2,3\n", "a.txt", "b")["friend_id"] == [1, 2, 3]  # not weight and time


def test_lines_of_numbers_are_not_taken_for_titles(desk):
    text = "0 1 2 3 4 5\n1 0\n"
    with pytest.raises(InputError, match="hold no word"):
        desk.load(text, "a.txt")
    assert len(desk.load(text, "a.txt", format="text")["title"]) == 2

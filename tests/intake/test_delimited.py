import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from peakflow.errors import InputError

HEADER, ROWS = "id,title,views\n", "1,你好,5\n2,NA,6\n"
TABLE = {"id": [1, 2], "title": ["你好", "NA"], "views": [5, 6]}
PLAIN = HEADER + ROWS


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN,
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n  \n")),
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "|", ", ", " ,")),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Report,,\n,,\n" + PLAIN,
        "Report\nExported,2024-01-01\nRows,2\n\n" + PLAIN,
        "About,,Counts\n" + PLAIN,
        HEADER + ",,times\n" + ROWS,
        PLAIN + "Total,,11\n",
        PLAIN.replace("2,NA", HEADER + "2,NA"),
    ],
)
def test_the_same_table(desk, text):
    assert desk.load(text) == TABLE


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (ROWS, "line 1: .*--columns", {"columns": ["id", "title", "views"]}),
        (
            HEADER + "number,text,times\n" + ROWS,
            "line 2: .*--first-line 3",
            {"header_line": 1, "first_line": 3},
        ),
        (PLAIN + "Made by hand\n", "line 4: .*--last-line", {"last_line": 3}),
        (PLAIN.encode("gb18030"), "--encoding", {"encoding": "GB18030"}),
        (PLAIN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    ],
)
def test_a_message_names_the_option_that_settles_it(desk, text, message, options):
    with pytest.raises(InputError, match=message):
        desk.load(text)
    assert desk.load(text, **options) == TABLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "3,a, b,7\n", "line 4: .*4 against 3"),
        (PLAIN + "3,cut sh", "line 4: .*2 against 3"),
        (HEADER + '1,"open,5\n2,b,6\n', "line 2: a quote"),
        ("id,Views,views\n1,2,3\n", "share a name: Views, views"),
        ("title,views\na,1\nb,2\nTotal,3\n", "--last-line 3"),
        ("第一条标题就是这一行的文字\n第二条\n", "--columns"),
        ("id,title\n1,a\n".encode("utf-16-le"), "--encoding"),
        ("", "is empty"),
        ("\n\n", "has no rows"),
    ],
)
def test_refusals(desk, text, message):
    with pytest.raises(InputError, match=message):
        desk.load(text)
    assert desk.tables() == []


def test_an_unknown_encoding(desk):
    with pytest.raises(InputError, match="Unknown --encoding"):
        desk.load(PLAIN, encoding="klingon")


def test_plain_quotes(desk):
    text = 'id\ttitle\n1\t"Yes" he said\n'
    with pytest.raises(InputError, match="--no-quotes"):
        desk.load(text, "file.tsv")
    assert desk.load(text, "file.tsv", quotes=False)["title"] == ['"Yes" he said']


@pytest.mark.parametrize("preamble", ["", "Report\n\n", "# Source: us\n"])
def test_one_column_is_not_split(desk, preamble):
    table = desk.load(preamble + 'title\none, two\n"three, four"\nfive, six\n')
    assert table == {"id": [1, 2, 3], "title": ["one, two", "three, four", "five, six"]}


def test_first_rows_with_gaps_or_odd_ids_are_data(desk):
    assert desk.load("id,a,b\n1,,\n2,NA,NA\n3,1,1\n4,2,2\n")["id"] == [1, 2, 3, 4]
    assert desk.load("id,title\nx,a\n2,b\n3,c\n4,d\n", table="u")["id"] == ["x", "2", "3", "4"]
    assert desk.load("id,title\n,a\n2,b\n3,c\n", table="v")["id"] == [None, 2, 3]


def test_names_are_kept_and_an_id_is_added_only_where_there_is_none(desk):
    assert list(desk.load("Id, Up Votes \n1,2\n", table="a")) == ["Id", "Up Votes"]
    assert desk.load(",views\n0,5\n", table="b") == {"id": [1], "column_1": [0], "views": [5]}
    assert list(desk.load("user,friend_id\n1,2\n", table="c")) == ["user", "friend_id"]


def test_a_header_alone_makes_an_empty_table(desk):
    assert desk.load(HEADER) == {"id": [], "title": [], "views": []}


TITLES = st.lists(
    st.text('ab1 ,;|"\t\n\r你😀\\', min_size=1).filter(lambda title: title == title.strip(" ")),
    min_size=1,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(titles=TITLES, separator=st.sampled_from(",;\t"))
def test_any_title_comes_back(desk, titles, separator):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows([("id", "title"), *enumerate(titles)])
    assert desk.load(text.getvalue(), replace=True)["title"] == titles

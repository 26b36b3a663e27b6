import csv
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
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


LAYOUTS = {
    "title": "{title}",
    "id,title": "{id},{title}",
    "title,site": "{title},sina",
    "site,title": "sina,{title}",
    "id;title;views": "{id};{title};5",
}


def table_of(header, titles):
    rows = (LAYOUTS[header].format(id=at, title=title) for at, title in enumerate(titles))
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize(
    ("first", "last", "end"), [(200, 700, '55"'), (1, 2, '55"'), (5, 10, '完"'), (1, 1000, '完"')]
)
def test_stray_quotes_swallow_no_rows(desk, header, first, last, end):
    titles = ["标题"] * 1000
    titles[first - 1], titles[last - 1] = '"开头', f"电视 {end}"
    message = f"line {first + 1}: .*line {last + 1}.*--no-quotes"
    with pytest.raises(InputError, match=message):
        desk.load(table_of(header, titles))
    assert desk.load(None, quotes=False)["title"] == titles


def test_stray_quotes_in_different_columns(desk):
    with pytest.raises(InputError, match=r"line 3: .*--no-quotes"):
        desk.load('id,title,size\r\n1,a,b\r\n2,"c,d\r\n3,e,55"\r\n4,f,g\r\n')


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize(
    "title", ["line 1\nline 2", "Hello, world\nand again\nand, again", "一\r\n\r\n二\r\n三\r\n"]
)
def test_values_of_several_lines_load(desk, header, title):
    assert desk.load(table_of(header, ["a", f'"{title}"', "b"]))["title"] == ["a", title, "b"]
    assert "first on line 3" in desk.notes


def test_the_quotes_option_keeps_a_value_that_looks_like_rows(desk):
    with pytest.raises(InputError, match="Pass --quotes"):
        desk.load('id,title\n1,"a\n2,b"\n')
    assert desk.load(None, quotes=True)["title"] == ["a\n2,b"]


@pytest.mark.parametrize("index", [[0, 1, 2], [9, 4, 7], ["x", "y", "z"]])
@pytest.mark.parametrize("names", [["title", "site"], ["title"], ["标题", "views"], [0, 1]])
def test_what_pandas_writes(desk, index, names):
    columns = {name: [5, 6, 7] if name == "views" else ["一", "二", "三"] for name in names}
    table = desk.load(pd.DataFrame(columns, index).to_csv())
    assert table == {"id": [1, 2, 3], "column_1": index} | {str(n): columns[n] for n in names}


def test_an_index_column_and_a_separator_at_each_line_end(desk):
    assert desk.load(",title,\n0,a,\n1,b,\n")["title"] == ["a", "b"]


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
    assert desk.load("user_id,friend_id\n1,2\n", table="c") == {"user_id": [1], "friend_id": [2]}


def test_a_header_alone_makes_an_empty_table(desk):
    assert desk.load(HEADER) == {"id": [], "title": [], "views": []}


TITLES = st.lists(
    st.text('ab1 ,;|"\t\n\r你😀\\', min_size=1).filter(lambda title: title == title.strip(" ")),
    min_size=1,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@example(titles=[";\r;"], separator=",")
@given(titles=TITLES, separator=st.sampled_from(",;\t"))
def test_any_title_comes_back(desk, titles, separator):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows([("id", "title"), *enumerate(titles)])
    assert desk.load(text.getvalue(), replace=True, quotes=True)["title"] == titles

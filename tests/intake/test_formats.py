import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peakflow.errors import InputError
from peakflow.intake.reading import BATCH_ROWS


def save_workbook(desk, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(desk.folder / "book.xlsx")
    return book


def test_text_has_a_title_a_line(desk):
    table = desk.load('NA\r\n\r\n"一", 二\r\n2012', "file.TXT")
    assert table == {"id": [1, 2, 3], "title": ["NA", '"一", 二', "2012"]}


def test_text_with_a_header_asks(desk):
    with pytest.raises(InputError, match="--format csv"):
        desk.load("id\ttitle\n7\ta\n", "file.txt")
    assert desk.load(None, "file.txt", format="csv") == {"id": [7], "title": ["a"]}


def test_json_lines(desk):
    text = (
        '{"id": 18446744073709551616, "title": "null", "tags": ["一", 1]}\n\n'
        '{"id": 2, "title": null, "score": 1.250, "new": true}\n'
    )
    assert desk.load(text, "file.jsonl") == {
        "id": ["18446744073709551616", "2"],
        "title": ["null", None],
        "tags": ['["一", 1]', None],
        "score": [None, 1.25],
        "new": [None, True],
    }


def test_a_key_that_comes_late(desk):
    table = desk.load('{"a": 1}\n' * BATCH_ROWS + '{"b": 2}\n', "file.jsonl")
    assert (table["id"][-1], table["a"][-1], table["b"][-2:]) == (BATCH_ROWS + 1, None, [None, 2])


def test_stack_exchange_users(desk):
    text = """\ufeff<?xml version="1.0" encoding="utf-8"?>
    <users>
      <row Id="-1" UpVotes="3" CreationDate="2011-06-21T15:16:44.253" AboutMe="&lt;p&gt;é" />
      <row Id="2" UpVotes="0" CreationDate="2011-06-22T00:00:00.000" />
    </users>"""
    assert desk.load(text, "Users.xml") == {
        "Id": [-1, 2],
        "UpVotes": [3, 0],
        "CreationDate": [datetime(2011, 6, 21, 15, 16, 44, 253_000), datetime(2011, 6, 22)],
        "AboutMe": ["<p>é", None],
    }


def test_workbook(desk):
    rows = [["Report"], [], ["id", "title", "score", "day"]]
    rows += [[7, "NA", 1.234, date(2024, 1, 31)], [8, 2012]]
    book = save_workbook(desk, notes=[["Read me"], ["first"]], data=rows)
    book["data"]["A4"].number_format = "000"
    book.save(desk.folder / "book.xlsx")
    assert desk.load(None, "book.xlsx") == {
        "id": ["007", "8"],
        "title": ["NA", "2012"],
        "score": [1.234, None],
        "day": [date(2024, 1, 31), None],
    }
    assert "sheet 'data'" in desk.notes
    assert desk.load(None, "book.xlsx", "u", decimal=",")["score"] == [1.234, None]


def test_two_sheets_ask(desk):
    save_workbook(desk, old=[["id", "n"], [1, 1]], new=[["id", "n"], [1, 2]])
    with pytest.raises(InputError, match=r"old, new.*--sheet"):
        desk.load(None, "book.xlsx")
    assert desk.load(None, "book.xlsx", sheet="New")["n"] == [2]


def test_parquet(any_desk):
    key = uuid.UUID(int=5)
    columns = {
        "id": pa.array([2**64 - 1, 1], pa.uint64()),
        "code": pa.array(["12", "NA"]).dictionary_encode(),
        "small": pa.array([1, None], pa.int8()),
        "price": [Decimal("1.250"), None],
        "score": pa.array([float("inf"), 0.5], pa.float32()),
        "seen": [datetime(2024, 1, 31, 8, tzinfo=UTC), None],
        "tags": [["a"], None],
        "key": pa.array([key.bytes, None], pa.uuid()),
        "empty": [None, None],
    }
    pq.write_table(pa.table(columns), any_desk.folder / "file.parquet")
    assert any_desk.load(None, "file.parquet") == {
        "id": [str(2**64 - 1), "1"],
        "code": ["12", "NA"],
        "small": [1, None],
        "price": [1.25, None],
        "score": [None, 0.5],
        "seen": ["2024-01-31 08:00:00.000000+00:00", None],
        "tags": ['["a"]', None],
        "key": [str(key), None],
        "empty": [None, None],
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": ', "line 2: .*not a JSON object"),
        ("a.json", '[{"a": 1}]', "one whole object a line"),
        ("a.jsonl", '{"a": "\\ud83d"}', "half of a character"),
        ("a.xml", '<users>\n<row Id="1" />\n', "not well-formed"),
        ("a.xml", "<users><user>1</user></users>", "has no rows"),
        ("a.xlsx", "id\n1\n", "not an .xlsx workbook"),
        ("a.parquet", "id\n1\n", "not a whole Parquet file"),
        ("a.7z", "7z", "--format"),
        ("absent.csv", None, "No such file"),
    ],
)
def test_refusals(desk, name, content, message):
    with pytest.raises(InputError, match=message):
        desk.load(content, name)

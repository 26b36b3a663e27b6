import gzip
import json
import tracemalloc
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from peakflow.errors import InputError
from peakflow.intake import reading
from peakflow.intake.reading import BATCH_ROWS, MAX_LENGTH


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


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chunk", [3, 1000])
def test_a_json_array(desk, monkeypatch, indent, chunk):
    monkeypatch.setattr(reading, "_CHUNK_LENGTH", chunk)
    rows = [{"id": 2**64, "title": '"}, ]', "score": float("nan")}, {"id": 2, "score": 1.25}]
    assert desk.load("\ufeff" + json.dumps(rows, indent=indent), "file.json") == {
        "id": [str(2**64), "2"],
        "title": ['"}, ]', None],
        "score": [None, 1.25],
    }


def test_an_array_on_one_line_may_pass_the_line_limit(desk):
    text = json.dumps([{"title": "a" + " " * (MAX_LENGTH // 16)}] * 17)
    assert desk.load(text, "file.json")["title"] == ["a"] * 17


@pytest.mark.parametrize(("suffix", "codec"), [("gz", "gzip"), ("BZ2", "bz2"), ("zst", "zstd")])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "id,title\r\n1,你好"), ("a.json", '[{"title": "你好"}]'), ("a.txt", "你好")],
)
def test_compressed_text(desk, suffix, codec, name, text):
    with pa.output_stream(desk.folder / f"{name}.{suffix}", codec) as stream:
        stream.write(text.encode())
    assert desk.load(None, f"{name}.{suffix}") == {"id": [1], "title": ["你好"]}


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.csv", "id,title\n1,"),
        ("a.txt", "a\n"),
        ("a.jsonl", '{"a": 1}\n{"a": "'),
        ("a.json", '[{"a": 1},\n{"a": "'),
        ("a.xml", '<users>\n<row a="'),
    ],
)
def test_a_line_of_200_mb_is_refused_in_bounded_memory(desk, name, start):
    content = gzip.compress(start.encode()) + gzip.compress(b"x" * 1_000_000) * 200
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"line 2: .*16 MiB"):
            desk.load(content, f"{name}.gz")
        assert tracemalloc.get_traced_memory()[1] < 8 * MAX_LENGTH
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("piece", ["x" * 999, "长" * 333, "x" * 998 + "\n"], ids=range(3))
def test_a_cell_of_17_mb_is_refused(desk, piece):
    with pytest.raises(InputError, match=r"line 3: .*16 MiB"):
        desk.load(f'id,title\n1,a\n2,"{piece * 17_000}"\n3,b\n')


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


def test_an_xls_workbook(desk):
    book = xlwt.Workbook()
    book.add_sheet("empty")
    sheet = book.add_sheet("data")
    sheet.write(0, 0, "Report")
    for at, name in enumerate(["id", "title", "score", "day", "new"]):
        sheet.write(2, at, name)
    cells = [(7, "000"), ("你好", "@"), (1.234, "0"), (date(2024, 1, 31), "d-mmm-yy"), (True, "0")]
    for at, (value, number_format) in enumerate(cells):
        sheet.write(3, at, value, xlwt.easyxf(num_format_str=number_format))
    sheet.write(4, 0, 8)
    sheet.write(4, 1, 2012)
    sheet.row(4).set_cell_error(2, "#DIV/0!")
    book.save(desk.folder / "book.xls")
    assert desk.load(None, "book.xls") == {
        "id": ["007", "8"],
        "title": ["你好", "2012"],
        "score": [1.234, None],
        "day": [date(2024, 1, 31), None],
        "new": [True, None],
    }
    with pytest.raises(InputError, match="damaged"):
        desk.load((desk.folder / "book.xls").read_bytes()[:1000], "cut.xls", "u")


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
        ("a.json", '[{"a": 1},\n2]', "line 2: '2' is not a JSON object"),
        ("a.json", '\n[{"a":\n1},\n{"a": 2}', "line 4: .*cut short"),
        ("a.json", '[{"a": 1},\n{"a": oops},\n{"a": 3}]', "line 2: .*oops"),
        ("a.json", '[{"a": 1}]\n[{"a": 2}]', "damaged"),
        ("a.json", "[]", "has no rows"),
        pytest.param("a.json", "[" * 100_000, "damaged", id="nested"),
        ("a.csv.gz", "id\n1\n", "Can't read a.csv.gz"),
        pytest.param("a.csv.gz", gzip.compress(b"id\n1\n")[:-9], "Can't read", id="cut gzip"),
        ("a.xlsx.gz", "x", "Unpack it"),
        ("a.xls", "<html></html>", "not an Excel workbook"),
        ("a.jsonl", '{"a": "\\ud83d"}', "half of a character"),
        ("a.xml", '<users>\n<row Id="1" />\n', "not well-formed"),
        ("a.xml", "<users><user>1</user></users>", "has no rows"),
        ("a.xlsx", "id\n1\n", "not an Excel workbook"),
        ("a.parquet", "id\n1\n", "not a whole Parquet file"),
        ("a.7z", "7z", "--format"),
        ("absent.csv", None, "No such file"),
    ],
)
def test_refusals(desk, name, content, message):
    with pytest.raises(InputError, match=message):
        desk.load(content, name)

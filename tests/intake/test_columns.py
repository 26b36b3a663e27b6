from datetime import date, datetime

import pytest

from peakflow.errors import InputError
from peakflow.intake.reading import BATCH_ROWS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " -2 ", ""], [1, -2, None]),
        (["12.0", "3"], [12, 3]),
        (["1.234", "2"], [1.234, 2.0]),
        (["1.5e3", "+.5", "−2", "(3)", "4-", "１２"], [1500.0, 0.5, -2.0, -3.0, -4.0, 12.0]),
        (["1,234.5", "1,000"], [1234.5, 1000.0]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234,5", "1\xa0000", "0,25"], [1234.5, 1000.0, 0.25]),
        (["1", "NA", "null", "NaN", "-inf", "#DIV/0!"], [1, None, None, None, None, None]),
        (["$1,200.50", "-$3", "$-4", "($5)", "$ 6", "7"], [1200.5, -3.0, -4.0, -5.0, 6.0, 7.0]),
        (["¥35", "￥1", "NA"], [35, 1, None]),
        (["1.200,50\xa0€", "3 €"], [1200.5, 3.0]),
        (["47%", "0.7 %", "-5％", "(1%)", "0.5", ""], [0.47, 0.007, -0.05, -0.01, 0.5, None]),
        (["$5", "€5"], ["$5", "€5"]),
        (["5$5", "1$2"], ["5$5", "1$2"]),
        (["1e999", "1.5"], [None, 1.5]),
        (["true", "FALSE", "n/a"], [True, False, None]),
        (["NA", "null", "a word"], ["NA", "null", "a word"]),
        (["007", "8"], ["007", "8"]),
        (["+8613800000000", "5"], ["+8613800000000", "5"]),
        (["9007199254740993", "0.5"], ["9007199254740993", "0.5"]),
        (["1.2.10", "3.4.11"], ["1.2.10", "3.4.11"]),
    ],
)
def test_values(desk, cells, expected):
    assert list(map(repr, desk.column(*cells))) == list(map(repr, expected))


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7"],
        ["9223372036854775808", "1"],
        ["1.10", "1.1"],
        ["1e3", "5"],
        ["NA", "1", "2"],
        ["$1", "$2"],
    ],
)
def test_ids_that_are_not_integers_stay_as_they_are(desk, ids):
    assert desk.column(*ids, name="Id") == ids


def test_amounts_count_as_numbers_in_finding_the_header(desk):
    table = desk.load('Sales,2024\nprice,share\n"$1,200.50",47%\n$3,5%\n$4,6%\n')
    assert (table["price"], table["share"]) == ([1200.5, 3, 4], [0.47, 0.05, 0.06])
    assert "without $" in desk.notes
    assert "47% is 0.47" in desk.notes


def test_titles_are_always_text(desk):
    assert desk.column("2012", "1984", "NA", name="Title") == ["2012", "1984", "NA"]


def test_the_text_option_keeps_a_column(desk):
    assert desk.column("1,234", "NA", text=["X"]) == ["1,234", "NA"]
    with pytest.raises(InputError, match="Its columns: n, x"):
        desk.column("1", text=["y"])


def test_a_stray_word_loses_nothing(desk):
    assert desk.column("1,234.5", "about 7", "2") == ["1234.5", "about 7", "2"]
    assert "'about 7' on line 3" in desk.notes


@pytest.mark.parametrize(("last", "first"), [("0.5", 1.0), ("007", "1"), ("many", "1")])
def test_the_last_row_has_a_say(desk, last, first):
    values = desk.column(*["1"] * BATCH_ROWS, last)
    assert (repr(values[0]), str(values[-1])) == (repr(first), last)


def test_counts_after_many_dates_are_kept(desk):
    values = desk.column(*["2024-01-02"] * BATCH_ROWS, "5")
    assert (values[0], values[-1]) == ("2024-01-02", "5")


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1.234", ";"), ("1,234", ";")])
def test_an_ambiguous_number_asks(desk, cell, separator):
    with pytest.raises(InputError, match=f"line 3: '{cell}'.*--decimal"):
        desk.column("7", cell, separator=separator)
    both = [desk.column("7", cell, separator=separator, decimal=mark)[1] for mark in ".,"]
    assert sorted(both) == [1.234, 1234]


def test_another_column_settles_a_spelling(desk):
    table = desk.load("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n")
    assert (table["a"], table["c"]) == ([1234], [date(2024, 2, 1)])


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024年1月31日", "31/01/2024", "1/31/2024", "31.01.2024"),
        *("31 Jan 2024", "January 31st, 2024", "31-Jan-24", "20240131"),
    ],
)
def test_dates(desk, cell):
    assert desk.column(cell, "", name="day") == [date(2024, 1, 31), None]


def test_times(desk):
    cells = "2024-01-31T15:04:05.250", "1/31/2024 12:30 AM", "2024-01-31"
    assert desk.column(*cells) == [
        datetime(2024, 1, 31, 15, 4, 5, 250_000),
        datetime(2024, 1, 31, 0, 30),
        datetime(2024, 1, 31),
    ]


def test_offsets_are_kept(desk):
    assert desk.column("2024-01-31T23:00:00Z", "Wed, 31 Jan 2024 23:00:00 +0800") == [
        "2024-01-31 23:00:00+00:00",
        "2024-01-31 23:00:00+08:00",
    ]


def test_an_ambiguous_date_asks(desk):
    with pytest.raises(InputError, match=r"line 3: '01/02/2024'.*--dates day-first"):
        desk.column("01/01/2024", "01/02/2024")
    assert desk.column("01/02/2024", dates="month-first") == [date(2024, 1, 2)]
    assert desk.column("01/02/2024", "13/02/2024")[0] == date(2024, 2, 1)
    with pytest.raises(InputError, match="year-first"):
        desk.column("24/01/31")


def test_a_year_that_may_be_past_or_future_asks(desk):
    cells = "3/22/99", "3/22/58", "3/22/04"
    with pytest.raises(InputError, match=r"line 3: '3/22/58'.*--short-years past"):
        desk.column(*cells)
    assert [day.year for day in desk.column(*cells, short_years="past")] == [1999, 1958, 2004]
    assert [day.year for day in desk.column(*cells, short_years="2000s")] == [2099, 2058, 2004]
    assert [day.year for day in desk.column("3/22/99", "3/22/1958")] == [1999, 1958]


def test_dates_in_two_orders_are_refused(desk):
    with pytest.raises(InputError, match="line 4: '01/15/2024'"):
        desk.column("13/01/2024", "14/01/2024", "01/15/2024")


def test_a_day_that_does_not_exist_is_a_stray(desk):
    assert desk.column("2024-02-28", "2024/2/29", "2024-02-30")[1:] == ["2024-02-29", "2024-02-30"]
    assert "line 4" in desk.notes


def test_serial_days_ask(desk):
    with pytest.raises(InputError, match="--dates serial"):
        desk.column("45322.5", name="created_at")
    assert desk.column("45322.5", name="created_at", dates="serial") == [datetime(2024, 1, 31, 12)]
    assert desk.column("45322", name="views") == [45322]

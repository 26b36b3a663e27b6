import uuid
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sa

from peakflow.core.failure import refusal
from peakflow.errors import InputError
from tests.spark.site import Site


def test_the_whole_table_arrives_with_its_types(spark, database_url, tmp_path, monkeypatch):
    site = Site(spark, database_url, str(tmp_path))
    types = {
        "id": sa.Uuid,
        "order": sa.BigInteger,
        "a.b": sa.Numeric(6, 2),
        "标题": sa.Text,
        "on": sa.Date,
    }
    table = sa.Table("users", sa.MetaData(), *(sa.Column(*column) for column in types.items()))
    row = uuid.UUID(int=7), 2**53 + 1, Decimal("1.25"), "🙂\t'NA'\n", date(2026, 1, 2)
    with site.engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert().values([row, (uuid.UUID(int=8), *[None] * 4)]))
    request = site.request("db_to_hdfs")

    assert site.run(request, "export")["rows"] == 2

    first, second = sorted(spark.read.parquet(f"{request.output}/rows").collect())
    assert (uuid.UUID(first[0]), *first[1:4], str(first[4])) == (*row[:4], "2026-01-02")
    assert second[1:] == (None,) * 4


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 2, 2], "the id 2 is repeated, in 2 rows"),
        ([-1, 63, -64, 0, -64], "the id -64 is repeated"),
        (["a", None, "b"], "is NULL in 1 rows"),
        ([1.5, 2.5, 3.5], "ids must be integers, text, UUIDs or bytes"),
        (["a", "b", "c" * 256], "over 255 characters"),
    ],
)
def test_bad_ids_are_refused(site, ids, message):
    site.load("users", {"id": ids})
    with pytest.raises(InputError, match=message):
        site.run(site.request("db_to_hdfs"), "export")


def test_a_refusal_inside_a_task_reaches_the_driver(site):
    site.load("users", {"id": ["a", "b", "a"]})
    with pytest.raises(Exception, match="not unique") as raised:
        site.run(site.request("db_to_hdfs", partitions=2), "export")
    assert refusal(raised.value).endswith("the id 'a' is repeated, in 2 rows.")


def test_a_date_that_cannot_be_read_is_refused(site):
    site.load("users", {"id": [1], "at": ["soon"]})
    with pytest.raises(InputError, match="date_column 'at' holds 'soon'"):
        site.run(site.request("db_to_hdfs", date_column="at"), "export")


def test_a_rerun_replaces_its_own_files_and_no_others(site, tmp_path):
    folder = tmp_path / "my [files] 100% 标题"
    request = replace(site.request("db_to_hdfs"), output=str(folder))
    site.load("users", {"id": [1, 2]})
    site.run(request, "export")
    (folder / "notes.txt").write_text("mine")
    site.load("users", {"id": [3]})
    assert site.run(request, "export")["rows"] == 1

    (folder / "rows/extra.parquet").write_text("mine too")
    with pytest.raises(InputError, match=r"did not write extra\.parquet"):
        site.run(request, "export")
    assert (folder / "notes.txt").read_text() == "mine"
    assert Path(folder, "rows/extra.parquet").read_text() == "mine too"

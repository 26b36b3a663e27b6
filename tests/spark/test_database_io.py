from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyspark import SparkConf

from peakflow.core.spark_conf import spark_conf, tasks_travel_safely
from peakflow.pipeline import EXPORT
from peakflow.spark import database_io
from peakflow.spark.database_io import evenly_sized
from peakflow.spark.step import Step
from tests.results.results import exported

CLUSTER = "spark://127.0.0.1:7077"
EVERY_TYPE = pa.record_batch(
    {
        "a.b": [2**53 + 1, None, 3],
        "x y": [1.5, None, float("inf")],
        "flag": [True, None, False],
        "day": [date(1500, 1, 2), None, date(9999, 12, 31)],
        "clock": [datetime(2026, 1, 2, 3, 4, 5, 6), None, datetime(1500, 1, 1)],
        "instant": [datetime(2026, 1, 2, 3, tzinfo=UTC), None, datetime(1969, 1, 1, tzinfo=UTC)],
        "bytes": [b"\0\xff", None, b""],
        "标题": ["🙂\t", None, ""],
    }
)


@pytest.mark.parametrize(
    ("master", "changes", "safe"),
    [
        ("local[2]", {}, True),
        ("local-cluster[2,1,1024]", {}, False),
        ("yarn", {}, True),
        ("k8s://https://127.0.0.1:443", {}, True),
        ("yarn", {"authenticate": "false"}, False),
        (CLUSTER, {}, False),
        (CLUSTER, {"authenticate": "true"}, False),
        (CLUSTER, {"network.crypto.enabled": "true", "io.encryption.enabled": "true"}, False),
        (CLUSTER, {"authenticate": "TRUE", "network.crypto.enabled": "true"}, True),
        (CLUSTER, {"authenticate": "true", "authenticate.enableSaslEncryption": "true"}, True),
        (CLUSTER, {"ssl.rpc.enabled": "true"}, True),
    ],
)
def test_only_an_encrypted_network_is_trusted_with_the_password(master, changes, safe):
    values = spark_conf(master) | {f"spark.{name}": value for name, value in changes.items()}
    conf = SparkConf(loadDefaults=False).setMaster(master).setAll(list(values.items()))
    assert tasks_travel_safely(conf) == safe


def test_batches_are_bounded_by_bytes_and_narrow_ones_are_joined(monkeypatch):
    monkeypatch.setattr(database_io, "_BYTES_A_BATCH", 10_000)
    texts = ["a"] * 500 + ["b" * 2000] * 50 + ["c" * 50_000, "d"]
    source = pa.table({"text": texts})
    batches = list(evenly_sized(source.to_batches(max_chunksize=25)))

    assert pa.Table.from_batches(batches) == source
    assert [len(batch) for batch in batches if batch.nbytes > 10_000] == [1]
    assert len(batches[0]) >= 500


@pytest.mark.parametrize("batches", [[EVERY_TYPE[:1], EVERY_TYPE[1:]], []], ids=["rows", "empty"])
def test_the_driver_reads_the_same_table_as_an_executor(site, monkeypatch, batches):
    monkeypatch.setattr(database_io, "_BYTES_A_BATCH", 1)
    step, tables = Step(site.spark, site.request(), EXPORT), []
    for safe in (True, False):
        step.tasks_keep_secrets = safe
        rows = database_io.read_database(step, [batches.__iter__], EVERY_TYPE.schema)
        step.output.write("rows", rows)
        step.save(exported("users"))
        tables.append(step.output.read("rows").toArrow().sort_by([("标题", "ascending")]))

    assert tables[0] == tables[1]
    assert len(tables[1]) == sum(map(len, batches))
    assert not list(Path(step.output.location, "_peakflow").rglob("*.parquet"))

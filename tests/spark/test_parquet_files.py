from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark import SparkConf

from peakflow.core.spark_conf import spark_conf, tasks_travel_safely
from peakflow.pipeline import EXPORT
from peakflow.spark import parquet_files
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


def test_files_are_bounded_by_bytes_and_small_batches_are_joined(monkeypatch):
    monkeypatch.setattr(parquet_files, "_BYTES_A_FILE", 10_000)
    texts = ["a"] * 500 + ["b" * 2000] * 50 + ["c" * 50_000, "d"]
    source = pa.table({"text": texts})
    encoded = parquet_files.encode_files(source.to_batches(max_chunksize=25))
    files = [pq.read_table(pa.BufferReader(content)) for _, content in encoded]

    assert pa.concat_tables(files) == source
    assert [len(file) for file in files if file.nbytes > 11_000] == [1]
    assert len(files[0]) >= 500


@pytest.mark.parametrize("batches", [[EVERY_TYPE[:1], EVERY_TYPE[1:]], []], ids=["rows", "empty"])
def test_sparks_tasks_read_and_write_the_same_table_as_this_process(site, batches):
    table = pa.Table.from_batches(batches, EVERY_TYPE.schema)
    step = Step(lambda: site.spark, site.request(partitions=2), EXPORT)
    step.output.write("here", table)
    step.output.write("in_tasks", replace(step.output.scan("here"), is_local=False))
    step.save(exported("users"))

    assert step.output.read_small("in_tasks") == table
    assert step.output.read("in_tasks").count() == len(table)
    state = Path(step.output.location, "_peakflow")
    assert not [file for file in state.rglob("part-*") if file.stat().st_size]

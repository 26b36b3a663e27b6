import json

import pyarrow as pa
import pytest

from peakflow.core.request import Attempt
from peakflow.errors import InputError
from peakflow.spark.compute import Compute
from peakflow.spark.folder import Folder
from peakflow.storage.commits import record_try
from peakflow.storage.files import LocalFiles
from peakflow.summaries import ExportSummary
from tests.results.results import exported


def started(path, task, try_number):
    attempt = Attempt(task, try_number)
    record_try(LocalFiles(), str(path), attempt)
    return attempt


def claimed(spark, path, attempt=None):
    folder = Folder(Compute(lambda: spark), str(path))
    folder.claim(attempt)
    return folder


def test_a_missing_file_is_never_read_as_fewer_rows(spark, tmp_path):
    folder = claimed(spark, tmp_path)
    assert folder.write("iter_1/clustered", spark.range(10, numPartitions=2)) == 10
    next((tmp_path / "iter_1/clustered").glob("part-*")).unlink()
    with pytest.raises(InputError, match="missing, or its files have changed"):
        folder.read("iter_1/clustered")


def test_an_attempt_that_lives_on_commits_nothing(spark, tmp_path):
    orphan, retry = claimed(spark, tmp_path), claimed(spark, tmp_path)
    retry.put("model", b"new")
    with pytest.raises(RuntimeError, match="newer attempt"):
        orphan.put("model", b"old")
    assert retry.get("model") == b"new"


def test_a_users_file_is_neither_replaced_nor_cleared(spark, tmp_path):
    folder = claimed(spark, tmp_path)
    folder.put("iter_1/ours", b"")
    folder.put("iter_2/ours", b"")
    (tmp_path / "iter_1/theirs").write_text("mine")
    with pytest.raises(InputError, match="did not write theirs"):
        folder.put("iter_1/theirs", b"")
    folder.clear("iter_*")
    assert [path.name for path in tmp_path.glob("iter_*/*")] == ["theirs"]
    assert not (tmp_path / "iter_2").exists()


def test_a_try_that_is_slow_to_claim_displaces_neither_its_retry_nor_a_later_task(spark, tmp_path):
    slow = started(tmp_path, "export", 9)
    retry = claimed(spark, tmp_path, started(tmp_path, "export", 10))
    started(tmp_path, "export", 9)  # even its record may come late
    with pytest.raises(RuntimeError, match="newer attempt"):
        claimed(spark, tmp_path, slow)
    retry.put("rows", b"retry")

    later = claimed(spark, tmp_path, started(tmp_path, "classify", 1))
    with pytest.raises(RuntimeError, match="newer attempt"):
        claimed(spark, tmp_path, slow)
    later.put("model", b"later")
    assert (later.get("rows"), later.get("model")) == (b"retry", b"later")


def test_a_try_is_fenced_before_its_retry_has_claimed(spark, tmp_path):
    first = claimed(spark, tmp_path, started(tmp_path, "export", 1))
    first.save_summary(exported("first"))
    started(tmp_path, "export", 2)
    for change in (
        lambda: first.put("model", b""),
        lambda: first.clear("*"),
        lambda: first.drop_summary(ExportSummary),
        lambda: first.save_summary(exported("late")),
    ):
        with pytest.raises(RuntimeError, match="newer attempt"):
            change()
    assert first.summary(ExportSummary) == exported("first")


@pytest.mark.parametrize("stalls_at", ["write", "delete"])
def test_a_try_that_stalls_inside_its_claim_leaves_the_retry_alone(
    spark, tmp_path, monkeypatch, stalls_at
):
    claimed(spark, tmp_path)
    slow, retry = Folder(Compute(lambda: spark), str(tmp_path)), Folder(spark, str(tmp_path))

    def after_the_retry_has_claimed(*arguments):
        monkeypatch.undo()
        retry.claim(started(tmp_path, "export", 2))
        getattr(LocalFiles, stalls_at)(*arguments)

    monkeypatch.setattr(LocalFiles, stalls_at, after_the_retry_has_claimed)
    with pytest.raises(RuntimeError, match="newer attempt"):
        slow.claim(started(tmp_path, "export", 1))
        slow.put("model", b"old")
    retry.put("model", b"new")
    assert retry.get("model") == b"new"


def test_a_summary_is_not_committed_after_a_table_that_failed(spark, tmp_path, monkeypatch):
    def fail_on_tables(files, location, content):
        if content.startswith(b"PAR1"):
            raise OSError("disk full")
        write(files, location, content)

    folder, write = claimed(spark, tmp_path), LocalFiles.write
    monkeypatch.setattr(LocalFiles, "write", fail_on_tables)
    with pytest.raises(OSError, match="disk full"), folder.writing_in_background():
        folder.save_summary(exported("before"))
        folder.write("rows", pa.table({"id": [1]}))
        folder.save_summary(exported("after"))
    assert folder.summary(ExportSummary) == exported("before")


def test_a_table_that_release_0_4_wrote_is_read_and_replaced(spark, tmp_path):
    spark.range(5, numPartitions=2).write.parquet(str(tmp_path / "rows"))
    files = {file.name: file.stat().st_size for file in (tmp_path / "rows").iterdir()}
    manifest = json.dumps({"rows": 5, "files": files}).encode()
    LocalFiles().write(f"{tmp_path}/_peakflow/manifests/rows", manifest)

    folder = claimed(spark, tmp_path)
    assert folder.read_small("rows")["id"].to_pylist() == list(range(5))
    folder.write("rows", pa.table({"id": [7]}))
    assert claimed(spark, tmp_path).read_small("rows")["id"].to_pylist() == [7]

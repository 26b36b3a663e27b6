import pytest

from peakflow.errors import InputError
from peakflow.spark.folder import Folder


def claimed(spark, path):
    folder = Folder(spark, str(path))
    folder.claim()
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

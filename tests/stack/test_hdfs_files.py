"""Airflow's side of the storage, on real HDFS."""

import getpass
from concurrent.futures import ThreadPoolExecutor

import pytest
from airflow.sdk import Connection

from peakflow.flow.connections.storage.webhdfs import WebHdfsFiles


def files_of(cluster, user):
    fields = {"host": "127.0.0.1", "port": cluster.ports["WEBHDFS"], "login": user}
    return WebHdfsFiles(Connection(conn_id="webhdfs_default", **fields))


def test_files_are_written_replaced_listed_and_deleted(cluster):
    files, folder = files_of(cluster, getpass.getuser()), f"{cluster.root}/my [files] 100% 标题"
    assert files.names(folder) == []
    for content in (b"old", b"", b"new"):
        files.write(f"{folder}/a", content)
        assert files.read(f"{folder}/a") == content
    assert (files.names(folder), files.names(f"{folder}/a")) == (["a"], [])
    files.delete(folder)
    files.delete(folder)
    with pytest.raises(FileNotFoundError):
        files.read(f"{folder}/a")


def test_a_file_that_is_being_replaced_is_never_missing(cluster):
    writer, reader = (files_of(cluster, getpass.getuser()) for _ in range(2))
    folder = f"{cluster.root}/replaced"
    writer.write(f"{folder}/a", b"")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [writer.write(f"{folder}/a", b"") for _ in range(30)])
        while not writing.done():
            assert "a" in reader.names(folder)
        writing.result()


def test_a_folder_that_is_closed_to_the_user_is_not_taken_for_an_empty_one(cluster):
    cluster.hdfs.makedirs("/closed", permission="700")
    cluster.hdfs.write("/closed/run/a", b"")
    files = files_of(cluster, "guest")
    with pytest.raises(PermissionError, match=r"403 Forbidden.*Permission denied: user=guest"):
        files.read("hdfs:///closed/run/a")
    with pytest.raises(PermissionError, match="403 Forbidden"):
        files.names("hdfs:///closed/run")

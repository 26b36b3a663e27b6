"""How Airflow's own processes reach the storage root."""

from peakflow.errors import InputError
from peakflow.flow.connections import connection
from peakflow.store.files import Files, LocalFiles


def files_for(location: str) -> Files:
    if location.startswith(("/", "file://")):
        return LocalFiles()
    if not location.startswith("hdfs://"):
        raise InputError(f"{location} is neither an absolute path nor a file:// or hdfs:// URI.")
    try:
        from peakflow.flow.webhdfs import WebHdfsFiles
    except ModuleNotFoundError:
        raise InputError(f"{location} is on HDFS: install peakflow's `hdfs` extra.") from None
    return WebHdfsFiles(connection("webhdfs_default"))

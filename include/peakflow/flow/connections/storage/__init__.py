"""How Airflow's own processes reach the storage root."""

from peakflow.errors import InputError
from peakflow.flow.connections import connection
from peakflow.storage.files import LOCATIONS, Files, LocalFiles
from peakflow.storage.object_location import object_location


def files_for(location: str) -> Files:
    if location.startswith(("/", "file://")):
        return LocalFiles()
    if place := object_location(location):
        from peakflow.flow.connections.storage.object_files import (
            ObjectFiles,  # fsspec is slow to import
        )

        return ObjectFiles(place)
    if not location.startswith("hdfs://"):
        raise InputError(f"{location} is not {LOCATIONS}.")
    try:
        from peakflow.flow.connections.storage.webhdfs import WebHdfsFiles
    except ModuleNotFoundError:
        raise InputError(f"{location} is on HDFS: install peakflow's `hdfs` extra.") from None
    return WebHdfsFiles(connection("webhdfs_default"))

"""Locations in object storage, such as `s3://bucket/folder` or `s3://conn_id@bucket/folder`."""

import re
from dataclasses import dataclass

from peakflow.errors import InputError


@dataclass(frozen=True)
class Service:
    name: str
    scheme: str  # as Airflow and OpenLineage know it
    hadoop_scheme: str
    default_conn_id: str
    bucket_pattern: str
    example: str


_NAME = r"[\w.-]+"
S3 = Service("S3", "s3", "s3a", "aws_default", _NAME, "s3://bucket/folder")
GCS = Service(
    "Google Cloud Storage", "gs", "gs", "google_cloud_default", _NAME, "gs://bucket/folder"
)
AZURE = Service(
    "Azure Data Lake Storage",
    "abfss",
    "abfss",
    "wasb_default",
    rf"{_NAME}@[a-z0-9]+\.dfs\.{_NAME}",
    "abfss://container@account.dfs.core.windows.net/folder",
)
_SERVICES = {"s3": S3, "s3a": S3, "gs": GCS, "abfs": AZURE, "abfss": AZURE}


@dataclass(frozen=True)
class ObjectLocation:
    service: Service
    conn_id: str
    bucket: str
    key: str

    @property
    def uri(self) -> str:
        return f"{self.service.scheme}://{self.bucket}/{self.key}"

    @property
    def hadoop_uri(self) -> str:
        return f"{self.service.hadoop_scheme}://{self.bucket}/{self.key}"


def object_location(location: str) -> ObjectLocation | None:
    """None for a location that is not in object storage."""
    scheme, is_uri, rest = location.partition("://")
    if not is_uri or (service := _SERVICES.get(scheme)) is None:
        return None
    found = re.fullmatch(rf"(?:({_NAME})@)?({service.bucket_pattern})(?:/(.*))?", rest, re.DOTALL)
    if found is None:  # it is not repeated, as it may hold keys
        raise InputError(
            f"Write a location in {service.name} as {service.example}. Its keys belong in the "
            f"Airflow connection {service.default_conn_id!r}, or in one named as "
            f"{service.example.replace('://', '://conn_id@')}."
        )
    key = "/".join(filter(None, (found[3] or "").split("/")))  # as Hadoop reads a doubled slash
    if {".", ".."} & set(key.split("/")):
        raise InputError(f"{location} holds . or .., which mean nothing in {service.name}.")
    return ObjectLocation(service, found[1] or service.default_conn_id, found[2], key)

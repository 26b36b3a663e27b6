"""Turning Airflow connections into the settings with which Hadoop's clients reach their buckets."""

from collections.abc import Iterable, Mapping

from airflow.sdk import Connection

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.flow.connections import connection
from peakflow.pipeline import find_pipeline
from peakflow.storage.access import StorageAccess
from peakflow.storage.files import locate
from peakflow.storage.object_location import AZURE, GCS, S3, ObjectLocation, object_location

Settings = dict[str, str]

_S3A = "org.apache.hadoop.fs.s3a"
_OAUTH = "org.apache.hadoop.fs.azurebfs.oauth2"


def locations_of(request: Request) -> list[str]:
    """Each place that a job of this request may read or write."""
    paths = (
        getattr(request.settings, name) for name in find_pipeline(request.pipeline).file_settings
    )
    files = [locate(request.root, path) for path in paths if path]
    models = [request.root] if find_pipeline(request.pipeline).results else []
    tables = getattr(request.settings, "tables", ())  # of which only folders are locations
    return [request.output, request.input, *models, *files, *tables]


def access_to(locations: Iterable[str]) -> StorageAccess:
    """What Spark needs for those of the locations that are in object storage."""
    buckets: dict[tuple[str, str], ObjectLocation] = {}
    for place in filter(None, map(object_location, locations)):
        first = buckets.setdefault((place.service.scheme, place.bucket), place)
        if first.conn_id != place.conn_id:
            raise InputError(
                f"The bucket {place.bucket!r} is named with two connections, {first.conn_id!r} "
                f"and {place.conn_id!r}. A Spark job can use only one for it."
            )
    access = StorageAccess()
    for place in buckets.values():
        settings, keys = hadoop_settings(place, connection(place.conn_id))
        access.locations.append(place.hadoop_uri)
        access.settings.update(settings)
        access.keys.update(keys)
    return access


def hadoop_settings(place: ObjectLocation, found: Connection) -> tuple[Settings, Settings]:
    """The plain settings, and the secret ones. A login that Spark cannot follow is refused."""
    return {S3: _s3, GCS: _gcs, AZURE: _azure}[place.service](place.bucket, found)


def _s3(bucket: str, aws: Connection) -> tuple[Settings, Settings]:
    _refuse(aws, "profile_name", "session_kwargs", "assume_role_kwargs", "assume_role_method")
    extra = aws.extra_dejson
    keys = {
        "access.key": aws.login or extra.get("aws_access_key_id"),
        "secret.key": aws.password or extra.get("aws_secret_access_key"),
        "session.token": extra.get("aws_session_token"),
    }
    if bool(keys["access.key"]) != bool(keys["secret.key"]):
        raise InputError(
            f"The connection {aws.conn_id!r} holds half a key. Give it the access key as its "
            "login and the secret key as its password, or neither."
        )
    # The default stream reads ahead and remembers lengths, but manifests here are rewritten.
    settings = {"input.stream.type": "classic", "endpoint.region": extra.get("region_name")}
    own = extra.get("service_config", {}).get("s3", {})
    if endpoint := own.get("endpoint_url", extra.get("endpoint_url")):
        style = extra.get("config_kwargs", {}).get("s3", {}).get("addressing_style")
        settings["endpoint"] = endpoint
        settings["endpoint.region"] = extra.get("region_name") or "us-east-1"  # as boto signs
        settings["path.style.access"] = str(style != "virtual").lower()
    provider = "aws.credentials.provider"
    if role := extra.get("role_arn"):
        settings[provider] = f"{_S3A}.auth.AssumedRoleCredentialProvider"
        settings["assumed.role.arn"] = role
        provider = "assumed.role.credentials.provider"
        settings[provider] = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
    if keys["access.key"]:  # and then no other identity is ever tried
        kind = "Temporary" if keys["session.token"] else "Simple"
        settings[provider] = f"{_S3A}.{kind}AWSCredentialsProvider"
    pattern = f"fs.s3a.bucket.{bucket}.{{}}"
    return _named(pattern, settings), _named(pattern, keys)


def _gcs(_: str, google: Connection) -> tuple[Settings, Settings]:
    _refuse(
        google, "keyfile_dict", "key_secret_name", "credential_config_file", "impersonation_chain"
    )
    extra = google.extra_dejson
    settings = {
        "project.id": extra.get("project"),
        "auth.type": "SERVICE_ACCOUNT_JSON_KEYFILE"
        if extra.get("key_path")
        else "APPLICATION_DEFAULT",
        "auth.service.account.json.keyfile": extra.get("key_path"),
    }
    return _named("fs.gs.{}", settings), {}


def _azure(bucket: str, azure: Connection) -> tuple[Settings, Settings]:
    _refuse(azure, "connection_string", "shared_access_key", "workload_identity_tenant_id")
    extra, keys = azure.extra_dejson, {}
    if tenant := extra.get("tenant_id"):
        keys["account.oauth2.client.secret"] = azure.password
        settings = {
            "account.auth.type": "OAuth",
            "account.oauth.provider.type": f"{_OAUTH}.ClientCredsTokenProvider",
            "account.oauth2.client.id": azure.login,
            "account.oauth2.client.endpoint": f"https://login.microsoftonline.com/{tenant}/oauth2/token",
        }
    elif token := extra.get("sas_token"):
        settings, keys = {"account.auth.type": "SAS"}, {"sas.fixed.token": token}
    elif key := extra.get("account_key") or azure.password:
        settings, keys = {"account.auth.type": "SharedKey"}, {"account.key": key}
    else:
        settings = {
            "account.auth.type": "OAuth",
            "account.oauth.provider.type": f"{_OAUTH}.MsiTokenProvider",
            "account.oauth2.client.id": extra.get("managed_identity_client_id"),
        }
    pattern = f"fs.azure.{{}}.{bucket.partition('@')[2]}"
    return _named(pattern, settings), _named(pattern, keys)


def _refuse(found: Connection, *extras: str) -> None:
    """Or Spark would quietly act as somebody other than Airflow does."""
    if used := [name for name in extras if found.extra_dejson.get(name)]:
        raise InputError(
            f"The connection {found.conn_id!r} logs in with {used[0]}, which Spark cannot be "
            "given. docs/guides/object-storage.md lists the ways that it can."
        )


def _named(pattern: str, values: Mapping[str, str | None]) -> Settings:
    return {pattern.format(name): value for name, value in values.items() if value}

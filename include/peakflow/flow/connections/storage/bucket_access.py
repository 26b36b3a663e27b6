"""Turning Airflow connections into the settings with which Hadoop's clients reach their buckets."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from airflow.sdk import Connection, conf

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.flow.connections import connection
from peakflow.pipeline import find_pipeline
from peakflow.storage.access import StorageAccess
from peakflow.storage.files import locate
from peakflow.storage.object_location import AZURE, GCS, S3, ObjectLocation, object_location

_S3A = "org.apache.hadoop.fs.s3a"
# This chain looks for credentials where boto does. S3A's own chain lacks a pod's web identity
# and ~/.aws, and so would fall back to the node's role.
_DEFAULT_CHAIN = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
_GCS_CONNECTOR = "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"
# Hadoop's own defaults, which it spells as `64m`, while Google's connector reads only digits.
_GCS_MEBIBYTES = {
    "block.size": 64,
    "rewrite.max.chunk.size": 512,
    "outputstream.buffer.size": 8,
    "inputstream.inplace.seek.limit": 8,
    "inputstream.min.range.request.size": 2,
}
_CLIENT_SECRET = "org.apache.hadoop.fs.azurebfs.oauth2.ClientCredsTokenProvider"
# Airflow's client for Azure prefers these to some of the connection's own keys.
_AZURE_VARIABLES = ("CONNECTION_STRING", "ACCOUNT_KEY", "SAS_TOKEN")


def locations_of(request: Request) -> list[str]:
    """Return each location that a job of this request may read or write."""
    paths = (
        getattr(request.settings, name) for name in find_pipeline(request.pipeline).file_settings
    )
    files = [locate(request.root, path) for path in paths if path]
    models = [request.root] if find_pipeline(request.pipeline).results else []
    tables = getattr(request.settings, "tables", ())  # of which only folders are locations
    return [request.output, request.input, *models, *files, *tables]


def access_to(locations: Iterable[str]) -> StorageAccess:
    """Return the settings with which Spark reaches those locations that are in object storage."""
    access = StorageAccess()
    places: dict[tuple[str, str], ObjectLocation] = {}
    conn_ids: dict[str, str] = {}
    for place in filter(None, map(object_location, locations)):
        places.setdefault((place.service.scheme, place.bucket), place)
        scope = _scope(place)
        if (first := conn_ids.setdefault(scope, place.conn_id)) != place.conn_id:
            raise InputError(
                f"{scope} is named with two connections, {first!r} and {place.conn_id!r}. "
                "Spark can use only one for it."
            )
    for place in places.values():
        own = access_by(place, connection(place.conn_id))
        access.locations.append(place.hadoop_uri)
        access.settings.update(own.settings)
        access.login.update(own.login)
        access.keys.update(own.keys)
    return access


def access_by(place: ObjectLocation, found: Connection) -> StorageAccess:
    """Return Spark's settings for one bucket and connection, or refuse a login that Spark lacks."""
    return {S3: _s3, GCS: _gcs, AZURE: _azure}[place.service](place.bucket, found)


def _scope(place: ObjectLocation) -> str:
    """Name the bucket, account or service for which Hadoop can hold only one login."""
    if place.service == AZURE:
        return f"The account {place.bucket.partition('@')[2]!r}"
    return f"The bucket {place.bucket!r}" if place.service == S3 else place.service.name


def _s3(bucket: str, aws: Connection) -> StorageAccess:
    extra = aws.extra_dejson
    services, options = extra.get("service_config", {}), extra.get("config_kwargs", {})
    s3, sts = services.get("s3", {}), services.get("sts", {})
    _refuse(
        aws, extra, "profile_name", "session_kwargs", "assume_role_kwargs", "assume_role_method"
    )
    _refuse(aws, s3, "signer")
    _refuse(aws, {"[aws] session_factory": conf.get("aws", "session_factory", fallback=None)})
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
    region = extra.get("region_name")
    # The default stream reads ahead and remembers lengths, but manifests here are rewritten.
    settings = {"input.stream.type": "classic", "endpoint.region": region}
    if endpoint := s3.get("endpoint_url", extra.get("endpoint_url")):
        style = options.get("s3", {}).get("addressing_style")
        settings["endpoint"] = endpoint
        settings["endpoint.region"] = region or "us-east-1"  # as boto signs
        settings["path.style.access"] = str(style != "virtual").lower()

    provider = _DEFAULT_CHAIN
    if options.get("signature_version") == "unsigned":
        provider = f"{_S3A}.AnonymousAWSCredentialsProvider"
    elif keys["access.key"]:  # and then no other identity is ever tried
        provider = (
            f"{_S3A}.{'Temporary' if keys['session.token'] else 'Simple'}AWSCredentialsProvider"
        )
    login = {"aws.credentials.provider": provider}
    if role := extra.get("role_arn"):
        region = region or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        amazons = f"sts.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"
        login = {
            "aws.credentials.provider": f"{_S3A}.auth.AssumedRoleCredentialProvider",
            "assumed.role.credentials.provider": provider,
            "assumed.role.arn": role,
            "assumed.role.session.name": f"Airflow_{aws.conn_id}"[:64],  # as the hook names it
            "assumed.role.sts.endpoint": sts.get("endpoint_url") or amazons,
            "assumed.role.sts.endpoint.region": region,
        }
    return _access(f"fs.s3a.bucket.{bucket}.{{}}", settings, login, keys)


def _gcs(_: str, google: Connection) -> StorageAccess:
    extra = _extras(google)
    _refuse(google, extra, "keyfile_dict", "key_secret_name", "credential_config_file")
    _refuse(google, extra, "impersonation_chain", "idp_issuer_url", "is_anonymous")
    endpoint, key_file = extra.get("gcs.endpoint"), extra.get("key_path")
    settings: dict[str, Any] = {name: str(size * 2**20) for name, size in _GCS_MEBIBYTES.items()}
    settings["project.id"] = extra.get("project")
    if endpoint:
        settings["storage.root.url"] = f"{endpoint.rstrip('/')}/"
        # The connector's other clients would still call Google's own address.
        settings["client.type"] = "HTTP_API_CLIENT"
        settings["hierarchical.namespace.folders.enable"] = "false"
    login = {
        "impl": _GCS_CONNECTOR,
        "auth.type": "SERVICE_ACCOUNT_JSON_KEYFILE" if key_file else "APPLICATION_DEFAULT",
        "auth.service.account.json.keyfile": key_file,
    }
    return _access("fs.gs.{}", settings, login, {})


def _azure(bucket: str, azure: Connection) -> StorageAccess:
    """Return Spark's settings for Azure, with the same login that Airflow's client would choose."""
    extra = _extras(azure)
    _refuse(azure, extra, "connection_string", "shared_access_key", "client_secret_auth_config")
    _refuse(azure, os.environ, *(f"AZURE_STORAGE_{name}" for name in _AZURE_VARIABLES))
    tenant = extra.get("tenant_id")
    if key := extra.get("account_key") or (not tenant and azure.password):
        login, keys = {"account.auth.type": "SharedKey"}, {"account.key": key}
    elif token := extra.get("sas_token"):
        login, keys = {"account.auth.type": "SAS"}, {"sas.fixed.token": token}
    elif tenant and azure.login and azure.password:
        keys = {"account.oauth2.client.secret": azure.password}
        login = {
            "account.auth.type": "OAuth",
            "account.oauth.provider.type": _CLIENT_SECRET,
            "account.oauth2.client.id": azure.login,
            "account.oauth2.client.endpoint": f"https://login.microsoftonline.com/{tenant}/oauth2/token",
        }
    else:  # Airflow would take the first of several identities that Spark knows nothing of
        raise InputError(
            f"The connection {azure.conn_id!r} holds no key. Give it the account's key, a "
            "sas_token, or a tenant_id with a client's id and secret."
        )
    return _access(f"fs.azure.{{}}.{bucket.partition('@')[2]}", {}, login, keys)


def _extras(found: Connection) -> dict[str, Any]:
    """Return the extras, with prefixed names such as `extra__wasb__sas_token` also unprefixed."""
    extra = found.extra_dejson
    return {re.sub(r"^extra__\w+?__", "", name): value for name, value in extra.items()} | extra


def _refuse(found: Connection, values: Mapping[str, Any], *names: str) -> None:
    """Refuse these logins: Spark cannot use them, and would fall back to another identity."""
    if used := [name for name in names or values if values.get(name)]:
        raise InputError(
            f"The connection {found.conn_id!r} logs in with {used[0]}, which Spark cannot be "
            "given. docs/guides/object-storage.md lists the ways that it can."
        )


def _access(pattern: str, *parts: Mapping[str, Any]) -> StorageAccess:
    """Build a StorageAccess from settings, login and keys, putting each name into `pattern`."""
    settings, login, keys = (
        {pattern.format(name): value for name, value in part.items() if value} for part in parts
    )
    return StorageAccess(settings=settings, login=login, keys=keys)

"""Locations in object storage, and what Spark is told of them. Nothing here connects."""

import json

import pytest
from airflow.sdk import Connection

from peakflow.errors import InputError
from peakflow.flow.config import check_root
from peakflow.flow.connections.storage import files_for
from peakflow.flow.connections.storage.bucket_access import access_to, locations_of
from peakflow.flow.session.scripts import check_buckets
from peakflow.flow.session.submission import Submission
from peakflow.spark.parquet_files import qualified
from tests.runs import new_request

AZURE = "abfss://lake@firm.dfs.core.windows.net/a"
KEYS = {"login": "the-id", "password": "the-secret"}
LOOPBACK = {"endpoint_url": "http://127.0.0.1:9", "region_name": "eu-west-1"}


@pytest.fixture
def connect(monkeypatch):
    def add(conn_id, conn_type="aws", **fields):
        fields["conn_type"] = conn_type
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps(fields))

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return add


def short(values, affix):
    return {name.replace(affix, ""): value for name, value in values.items()}


@pytest.mark.parametrize(
    ("location", "for_spark"),
    [
        ("s3://lake/a b/50%", "s3a://lake/a b/50%"),
        ("s3a://eu@my.lake//a@b", "s3a://my.lake/a@b"),
        ("s3://lake", "s3a://lake/"),
        ("gs://eu@lake/a", "gs://lake/a"),
        (AZURE, AZURE),
        ("abfs://eu@lake@firm.dfs.core.windows.net/a", AZURE),
    ],
)
def test_a_root_reaches_spark_without_its_connection(location, for_spark):
    assert qualified(check_root(location)) == for_spark


@pytest.mark.parametrize("root", ["s3://id:se/cret@lake/a", "s3://id:secret@lake", "s3:///cret"])
def test_keys_in_a_location_are_refused_and_not_repeated(root):
    with pytest.raises(InputError, match="keys belong in the Airflow connection") as refusal:
        check_root(root)
    assert "cret" not in str(refusal.value)


def test_a_location_that_spark_and_airflow_would_read_differently_is_refused():
    with pytest.raises(InputError, match="mean nothing in S3"):
        check_root("s3://lake/a/../b")


def test_a_missing_provider_is_named(monkeypatch):
    monkeypatch.setattr(
        "peakflow.flow.connections.storage.object_files.has_fs", lambda scheme: False
    )
    with pytest.raises(InputError, match="s3://lake/a is in S3: install peakflow's `s3` extra"):
        files_for("s3://lake/a")


def test_a_run_without_a_bucket_gets_nothing_more():
    request = new_request("friend_groups", "hdfs://namenode/peakflow")
    assert access_to(locations_of(request)).to_environment() == {}


def test_each_bucket_has_its_own_connection(connect):
    connect("aws_default", **KEYS, extra=LOOPBACK)
    connect("words", extra={"role_arn": "arn:reader", "region_name": "cn-north-1"})
    request = new_request("title_topics", "s3://lake/p", stop_words="s3://words@texts/stop.txt")
    access = access_to(locations_of(request))
    assert short(access.keys, "fs.s3a.bucket.") == {
        "lake.access.key": "the-id",
        "lake.secret.key": "the-secret",
    }
    settings = short(access.settings | access.login, "fs.s3a.bucket.")
    assert settings["lake.endpoint"] == "http://127.0.0.1:9"
    assert settings["lake.path.style.access"] == "true"
    assert settings["lake.aws.credentials.provider"].endswith(".SimpleAWSCredentialsProvider")
    assert settings["texts.assumed.role.arn"] == "arn:reader"
    assert settings["texts.assumed.role.sts.endpoint"] == "sts.cn-north-1.amazonaws.com.cn"
    assert settings["texts.assumed.role.sts.endpoint.region"] == "cn-north-1"
    assert "texts.endpoint" not in settings
    assert "the-" not in repr(access)
    with pytest.raises(InputError, match="two connections, 'aws_default' and 'words'"):
        access_to(["s3://lake/a", "s3://words@lake/b"])


@pytest.mark.parametrize(
    "locations",
    [
        ["gs://one@lake", "gs://two@pond"],
        [AZURE.replace("//", "//one@"), AZURE.replace("//lake", "//two@pond")],
    ],
)
def test_two_logins_where_hadoop_holds_one_are_refused(locations):
    with pytest.raises(InputError, match="two connections, 'one' and 'two'"):
        access_to(locations)


@pytest.mark.parametrize(
    ("location", "fields", "login"),
    [
        ("s3://site@lake", KEYS | {"extra": {"aws_session_token": "t"}}, "TemporaryAWSCredentials"),
        ("gs://site@lake", {}, "APPLICATION_DEFAULT"),
        (AZURE.replace("//", "//site@"), {"extra": {"sas_token": "t"}}, "SAS"),
    ],
)
def test_other_logins_reach_spark(connect, location, fields, login):
    connect("site", **fields)
    assert any(login in value for value in access_to([location]).login.values())


def test_without_keys_spark_looks_where_boto_does(connect):
    connect("aws_default")
    [provider] = access_to(["s3://lake"]).login.values()
    assert provider == "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"


@pytest.mark.parametrize(
    ("location", "fields", "cause"),
    [
        ("s3://site@lake", {"login": "the-id"}, "half a key"),
        ("s3://site@lake", {"extra": {"profile_name": "me"}}, "logs in with profile_name"),
        ("gs://site@lake", {"extra": {"keyfile_dict": "{}"}}, "logs in with keyfile_dict"),
        (AZURE.replace("//", "//site@"), {"extra": {"connection_string": "a"}}, "connection_str"),
        (AZURE.replace("//", "//site@"), {"login": "firm"}, "holds no key"),
        ("gs://site@lake", {"extra": {"extra__google_cloud_platform__keyfile_dict": "{}"}}, "dict"),
    ],
)
def test_a_login_that_spark_cannot_follow_is_refused(connect, location, fields, cause):
    connect("site", **fields)
    with pytest.raises(InputError, match=cause):
        access_to([location])


def test_gcs_is_given_the_path_of_its_key_file(connect):
    connect("google_cloud_default", "google_cloud_platform", extra={"key_path": "/keys/a.json"})
    access = access_to(["gs://lake/a"])
    assert access.login["fs.gs.auth.service.account.json.keyfile"] == "/keys/a.json"
    assert access.login["fs.gs.auth.type"] == "SERVICE_ACCOUNT_JSON_KEYFILE"
    assert access.keys == {}


@pytest.mark.parametrize(
    ("extra", "key", "kind"),
    [
        ({}, "account.key", "SharedKey"),
        ({"sas_token": "passed over, as Airflow does"}, "account.key", "SharedKey"),
        ({"tenant_id": "t"}, "account.oauth2.client.secret", "OAuth"),
    ],
)
def test_azures_secret_is_a_key_of_its_account(connect, extra, key, kind):
    connect("wasb_default", "wasb", **KEYS, extra=extra)
    access, account = access_to([AZURE]), ".firm.dfs.core.windows.net"
    assert short(access.keys, account) == {f"fs.azure.{key}": "the-secret"}
    assert short(access.login, account)["fs.azure.account.auth.type"] == kind


@pytest.mark.parametrize(
    ("master", "cause"),
    [
        ("spark://127.0.0.1:9", "keys to its executors unencrypted"),
        (
            "local[2]",
            "needs hadoop-aws and the AWS SDK for s3a://lake/a.*S3AFileSystem.*spark.jars",
        ),
    ],
)
@pytest.mark.slow
def test_spark_refuses_a_plain_network_and_missing_jars(connect, master, cause):
    connect("aws_default", **KEYS, extra=LOOPBACK)
    submission = Submission(Connection(conn_id="spark", conn_type="spark", host=master))
    with pytest.raises(InputError, match=cause):
        check_buckets(submission, ["s3://lake/a"])

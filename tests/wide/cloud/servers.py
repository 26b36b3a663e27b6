"""A real S3 server on loopback, and what its clients need."""

import json
import os
import secrets
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import pyarrow.fs

from tests.stack.services import CHECKOUT, Service, free_port

INSTALLED = CHECKOUT / ".stack/cloud"
BUCKET, REGION = "lake", "eu-west-1"
SPARK_JARS = {"spark.jars": f"{INSTALLED}/jars/*.jar"}
# The providers, and no way for a client to look for an identity outside the test.
CLIENTS = {
    "PYTHONPATH": str(INSTALLED / "packages"),
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


@cache
def install():
    subprocess.run([Path(__file__).with_name("install.sh"), sys.executable], check=True)


class Server(Service):
    """Any program. It is up when its port is open, or when its log holds some words."""

    def __init__(self, name, arguments, environment, folder, port=None, says=""):
        super().__init__(name, environment, folder / f"{name}.log")
        self.arguments, self.port, self.says = list(map(str, arguments)), port, says

    def command(self):
        return self.arguments

    def is_healthy(self):
        with socket.socket() as probe:
            is_open = self.port is None or probe.connect_ex(("127.0.0.1", self.port)) == 0
        return is_open and self.says in self.log.read_text()


class S3(Server):
    """SeaweedFS with one bucket, and a key that can use it but make no other."""

    def __init__(self, folder):
        install()
        port = free_port()
        self.endpoint = f"http://127.0.0.1:{port}"
        self.access_key = f"AKIA{secrets.token_hex(8).upper()}"
        self.secret_key = f"{secrets.token_hex(10)}/+{secrets.token_hex(9)}"
        self._admin = secrets.token_hex(8), secrets.token_hex(20)
        identities = [
            _identity("admin", *self._admin, "Admin", "Read", "Write", "List"),
            _identity("peakflow", self.access_key, self.secret_key, "Read", "Write", "List"),
        ]
        (folder / "s3").mkdir()
        (folder / "s3/keys.json").write_text(json.dumps({"identities": identities}))
        ports = ("master.port", "volume.port", "filer.port")
        options = {
            **{name: free_port() for name in (*ports, *(f"{each}.grpc" for each in ports))},
            **{"s3.port": port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0},
            **{f"{part}.localSocket": folder / f"s3/{part}.sock" for part in ("s3", "filer")},
            **{"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"},
            **{"dir": folder / "s3", "s3": "true", "s3.config": folder / "s3/keys.json"},
            **{"master.volumeSizeLimitMB": 64, "volume.max": 50, "volume.preStopSeconds": 0},
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        weed = [INSTALLED / "servers/bin/weed", "server", *flags]
        super().__init__("s3", weed, {"HOME": str(folder), "PATH": "/usr/bin:/bin"}, folder, port)

    def start(self):
        super().start()
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # for the tests' own client
        self.client = pyarrow.fs.S3FileSystem(
            access_key=self._admin[0],
            secret_key=self._admin[1],
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self.client.create_dir(BUCKET)

    def connection(self, **changes):
        extra = {"endpoint_url": self.endpoint, "region_name": REGION}
        keys = {"login": self.access_key, "password": self.secret_key}
        return json.dumps({"conn_type": "aws", **keys, "extra": extra} | changes)

    def site(self):
        """The environment of an Airflow whose root is here."""
        return CLIENTS | {
            "AIRFLOW_CONN_AWS_DEFAULT": self.connection(),
            "AIRFLOW__PEAKFLOW__ROOT": f"s3://{BUCKET}/faults",
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(SPARK_JARS),
        }

    def objects(self, folder):
        """Each object's content, by its path from the bucket on."""
        every = pyarrow.fs.FileSelector(f"{BUCKET}/{folder}", allow_not_found=True, recursive=True)
        paths = [each.path for each in self.client.get_file_info(every) if each.is_file]
        return {path: self.client.open_input_stream(path).read() for path in paths}

    def leaks(self, texts):
        """The names of the texts that hold either half of the key."""
        halves = self.access_key, self.secret_key[:20]
        return [name for name, text in texts.items() if any(half in text for half in halves)]


def _identity(name, access_key, secret_key, *actions):
    keys = [{"accessKey": access_key, "secretKey": secret_key}]
    return {"name": name, "credentials": keys, "actions": actions}

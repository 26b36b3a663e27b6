"""fake-gcs-server and Azurite on loopback, and the environment of an Airflow that uses each."""

import base64
import json
import os
import secrets
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import jwt

from tests.stack.services import free_port
from tests.wide.cloud.servers import BUCKET, INSTALLED, Server
from tests.wide.providers.google_key import ACCOUNT, write_key
from tests.wide.providers.install import PROVIDERS, install_providers

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"


def _jar(artifact):
    folder = INSTALLED / artifact.replace(":", "-")
    if not any(folder.glob("*.jar")):
        options = f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"
        subprocess.run(["mvn", "--batch-mode", "--quiet", _COPY, *options], check=True)
    return str(next(folder.glob("*.jar")))


class _Tokens(BaseHTTPRequestHandler):
    """Stands in for Google's token service. Only the connection's own account gets a token."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        claims = jwt.decode(form["assertion"][0], options={"verify_signature": False})
        self.send_response(200 if claims["iss"] == ACCOUNT else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": Gcs.secret, "expires_in": 3600}).encode())

    def log_message(self, *_):
        pass


class Gcs(Server):
    secret = secrets.token_hex(16)

    def __init__(self, folder):
        install_providers()
        program, port = INSTALLED / "bin/fake-gcs-server", free_port()
        if not program.exists():
            install = ["go", "install", "github.com/fsouza/fake-gcs-server@v1.56.1"]
            subprocess.run(install, env=os.environ | {"GOBIN": str(program.parent)}, check=True)
        self.endpoint = f"http://127.0.0.1:{port}"
        self._tokens = ThreadingHTTPServer(("127.0.0.1", free_port()), _Tokens)
        self._key = write_key(folder / "key.json", f"http://127.0.0.1:{self._tokens.server_port}")
        (folder / "data" / BUCKET).mkdir(parents=True)
        options = {"scheme": "http", "host": "127.0.0.1", "port": port, "backend": "memory"}
        options |= {"data": folder / "data", "external-url": self.endpoint, "log-level": "error"}
        flags = [f"-{name}={value}" for name, value in options.items()]
        super().__init__("gcs", [program, *flags], {"PATH": os.environ["PATH"]}, folder, port)

    def start(self):
        threading.Thread(target=self._tokens.serve_forever, daemon=True).start()
        super().start()

    def stop(self):
        super().stop()
        self._tokens.shutdown()
        self._tokens.server_close()

    def site(self):
        extra = {"key_path": self._key, "gcs.endpoint": self.endpoint}
        connection = {"conn_type": "google_cloud_platform", "extra": extra}
        conf = {
            "spark.jars": _jar("com.google.cloud.bigdataoss:gcs-connector:4.0.4:jar:shaded"),
            "spark.hadoop.fs.gs.operation.move.enable": "false",  # this server can only copy
        }
        return PROVIDERS | {
            "AIRFLOW_CONN_GOOGLE_CLOUD_DEFAULT": json.dumps(connection),
            "AIRFLOW__PEAKFLOW__ROOT": f"gs://{BUCKET}/site",
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(conf),
        }


class Azurite(Server):
    """It has the Blob service alone, so Spark is told that the account has no hierarchy.

    The account is named `null`, which is what Hadoop puts in the path of another Blob endpoint.
    """

    secret = base64.b64encode(secrets.token_bytes(32)).decode()

    def __init__(self, folder):
        install_providers()
        program, port = INSTALLED / "azurite/node_modules/.bin/azurite-blob", free_port()
        if not program.exists():
            install = ["npm", "install", "--no-audit", "--no-fund", "--prefix", program.parents[2]]
            subprocess.run([*install, "azurite@3.35.0"], check=True)
        self._address = f"127.0.0.1:{port}"
        self._certificate, self._trusted, key = (
            folder / n for n in ("cert.pem", "trust", "key.pem")
        )
        certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1"
        certify += " -addext subjectAltName=IP:127.0.0.1"
        trust = "keytool -importcert -noprompt -storetype JKS -storepass public"
        for command in (
            [*certify.split(), "-keyout", key, "-out", self._certificate],
            [*trust.split(), "-file", self._certificate, "-keystore", self._trusted],
        ):
            subprocess.run(command, check=True, capture_output=True)
        flags = "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"
        command = [program, *flags, "--blobHost", "127.0.0.1", "--blobPort", port]
        command += ["--cert", self._certificate, "--key", key]
        environment = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"null:{self.secret}"}
        super().__init__("azurite", command, environment, folder, port)

    def start(self):
        super().start()
        create = (
            "from airflow.sdk.io import get_fs; "
            f"get_fs('abfss', 'wasb_default', {{'account_name': 'null'}}).mkdir('{BUCKET}')"
        )
        subprocess.run(
            [sys.executable, "-c", create],
            env=os.environ | self.site(),
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def site(self):
        extra = {"account_host": f"{self._address}/null"}
        connection = {"conn_type": "wasb", "password": self.secret, "extra": extra}
        conf = {
            "spark.jars": _jar("org.apache.hadoop:hadoop-azure:3.5.0"),
            "spark.driver.extraJavaOptions": f"-Djavax.net.ssl.trustStore={self._trusted}",
            "spark.hadoop.fs.azure.abfs.endpoint": self._address,
            "spark.hadoop.fs.azure.account.hns.enabled": "false",
            "spark.hadoop.fs.azure.fns.account.service.type": "BLOB",
            "spark.hadoop.fs.azure.ssl.channel.mode": "Default_JSSE",
        }
        return PROVIDERS | {
            "SSL_CERT_FILE": str(self._certificate),
            "AIRFLOW_CONN_WASB_DEFAULT": json.dumps(connection),
            # A name that can never resolve: both clients are given the address above.
            "AIRFLOW__PEAKFLOW__ROOT": f"abfss://{BUCKET}@null.dfs.core.invalid/site",
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(conf),
        }

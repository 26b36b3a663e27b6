"""A Trino server and a Hive metastore on loopback, and the rows that both are given."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyspark
from sklearn.metrics import adjusted_rand_score

from peakflow import DensityPeaks, TitleTopics
from tests.friends.algorithm.oracle import blobs
from tests.released import REPOSITORY
from tests.stack.services import family, kill, wait_for
from tests.titles.algorithm.headlines import headlines

TRINO = REPOSITORY / ".stack/trino"
SMALL_JVM = ["-Xmx1g", "-XX:TieredStopAtLevel=1"]

USERS = pd.DataFrame(blobs(300)[0], columns=["X", "order"]).rename_axis("UserId").reset_index()
TITLES = pd.DataFrame({"id": range(400), "title": headlines(400, noise=0.5)[0]})
FRIEND_SETTINGS = "id_column=user_id", "feature_columns=x,order", "scale=none"


def are_the_embedded_groups(groups):
    expected = DensityPeaks(scale="none").fit_predict(USERS[["X", "order"]].to_numpy())
    return adjusted_rand_score(np.ravel(groups), expected) == 1


def are_the_embedded_topics(topics):
    expected = TitleTopics(k=6).fit_predict(TITLES.title.tolist())
    return adjusted_rand_score(np.ravel(topics), expected) == 1


@contextmanager
def serving(command, folder, is_ready):
    log = folder / "server.log"
    with log.open("w") as output:
        ending_with_us = ["setpriv", "--pdeathsig", "KILL", *command]
        server = psutil.Popen(ending_with_us, cwd=folder, stdout=output, stderr=output)
    try:
        wait_for(lambda: server.poll() is not None or is_ready(log), command[-1], pause=1)
        assert server.poll() is None, log.read_text()[-5000:]
        yield
    finally:
        kill(family(server))


def install_trino():
    if not (TRINO / "opt/trino-server").exists():
        channel = ["--override-channels", "--channel", "conda-forge"]
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", TRINO, *channel]
        subprocess.run([*create, "trino-server=434"], check=True)


def trino(folder, port):
    """One node, with the catalog `memory`."""
    home = TRINO / "opt/trino-server"
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/catalog/memory.properties").write_text("connector.name=memory\n")
    (folder / "plugin").mkdir()
    (folder / "plugin/memory").symlink_to(home / "plugin/memory")
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{port}",
    }
    (folder / "config").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    java = [TRINO / "bin/java", *SMALL_JVM, "-Djdk.attach.allowAttachSelf=true", "-Dconfig=config"]
    command = [*java, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
    return serving(command, folder, lambda log: "SERVER STARTED" in log.read_text())


def metastore(folder, port):
    """Hive's own server, from the jars that come with Spark."""
    settings = {
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": folder / "warehouse",
        "hive.metastore.port": port,
        "hive.async.log.enabled": "false",  # it needs a jar that Spark lacks
    }
    java = ["java", *SMALL_JVM, *(f"-D{name}={value}" for name, value in settings.items())]
    jars = Path(pyspark.__file__).with_name("jars") / "*"
    command = [*java, "-cp", jars, "org.apache.hadoop.hive.metastore.HiveMetaStore"]

    def is_listening(_):
        return any(c.laddr.port == port and c.status == "LISTEN" for c in psutil.net_connections())

    return serving(command, folder, is_listening)

"""HDFS and a standalone Spark cluster with two workers."""

import getpass

import hdfs

from tests.stack.services import CHECKOUT, Stack, family, free_port, living

WORKERS = ("spark-worker-1", "spark-worker-2")
# Most of a small job is the start of its JVMs.
_LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"


class Cluster(Stack):
    def __init__(self):
        super().__init__()
        self.root = f"hdfs://127.0.0.1:{self.ports['NAMENODE']}/peakflow"
        self.master = f"spark://127.0.0.1:{self.ports['MASTER']}"
        webhdfs = f"http://127.0.0.1:{self.ports['WEBHDFS']}"
        self.hdfs = hdfs.InsecureClient(webhdfs, user=getpass.getuser())
        self.events = self.state / "spark-events"
        self.events.mkdir()
        # The package is installed editable, and a real worker has no checkout to import from.
        hide = f"import sys; sys.path.remove({str(CHECKOUT / 'include')!r})"
        hide += "; sys.modules.update(airflow=None, pydantic=None)"  # nor these
        (self.state / "hiding").mkdir()
        (self.state / "hiding/sitecustomize.py").write_text(hide)
        self.spark_conf = {
            "spark.executorEnv.PYTHONPATH": str(self.state / "hiding"),
            "spark.driver.memory": "768m",
            "spark.executor.memory": "768m",
            "spark.driver.defaultJavaOptions": _LIGHT_JVM,
            "spark.executor.defaultJavaOptions": _LIGHT_JVM,
            # In plain text, to be searched for secrets.
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.dir": self.events.as_uri(),
        }

    def start_cluster(self):
        self.start("namenode", "spark-master")
        starting = [self.launch("datanode"), *map(self.launch_worker, WORKERS)]
        for service in starting:
            service.wait()

    def executors(self):
        """The executors and Python workers that are running."""
        workers = [self.services[label].process for label in WORKERS]
        return living([process for each in workers for process in family(each)[1:]])

    def launch_worker(self, label):
        home = self.state / label
        home.mkdir()
        return self.launch(
            "spark-worker",
            label,
            STACK_STATE=str(home),
            STACK_WORKER_UI_PORT=str(free_port()),
        )

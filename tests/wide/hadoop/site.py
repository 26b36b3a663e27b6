"""The `peakflow` command, set up for the secure cluster as docs/guides/hadoop.md says."""

import json
from urllib.parse import quote

import sqlalchemy as sa

from tests.flow.command import Command
from tests.wide.hadoop.cluster import INSTALLED, LIGHT_JVM, NAMENODES, REALM

SMALL = {
    "spark.driver.memory": "768m",
    "spark.executor.memory": "768m",
    "spark.executor.instances": 1,
    "spark.driver.defaultJavaOptions": LIGHT_JVM,
    "spark.driver.host": "localhost",
    "spark.yarn.am.memory": "256m",
    "spark.yarn.report.interval": "200ms",
}


def spark_connection(queue="nightly", **extra):
    return json.dumps({"conn_type": "spark", "host": "yarn", "extra": {"queue": queue, **extra}})


class HadoopSite:
    """`embedded` and `on_yarn` share a home and a PostgreSQL database, and nothing else."""

    def __init__(self, cluster, home):
        login = f"peakflow:{quote(cluster.secret('database-password'), safe='')}"
        database = f"{login}@127.0.0.1:{cluster.ports['POSTGRES']}/peakflow"
        self.database = sa.create_engine(f"postgresql+psycopg://{database}", poolclass=sa.NullPool)
        self.embedded, self.on_yarn = Command(home), Command(home)
        self.embedded.environment["AIRFLOW_CONN_PEAKFLOW_DB"] = f"postgres://{database}"
        webhdfs = {
            "conn_type": "webhdfs",
            "host": ",".join(cluster.address(f"{name}-web") for name in NAMENODES),
            "extra": {"use_ssl": True, "verify": str(cluster.certificate)},
        }
        self.on_yarn.environment = self.embedded.environment | {
            "PYTHONPATH": str(INSTALLED / "gssapi"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "KRB5_CONFIG": str(cluster.krb5_conf),
            "HADOOP_CONF_DIR": str(cluster.conf),
            "AIRFLOW_CONN_SPARK_DEFAULT": spark_connection(),
            "AIRFLOW_CONN_WEBHDFS_DEFAULT": json.dumps(webhdfs),
            "AIRFLOW__CORE__SECURITY": "kerberos",
            "AIRFLOW__KERBEROS__KEYTAB": str(cluster.keytab),
            "AIRFLOW__KERBEROS__PRINCIPAL": f"airflow@{REALM}",
            "AIRFLOW__PEAKFLOW__ROOT": "hdfs://company/peakflow",
            "AIRFLOW__PEAKFLOW__YARN_ENVIRONMENT": "hdfs://company/apps/peakflow",
            "AIRFLOW__PEAKFLOW__PARTITIONS": "2",  # or these small tables would need no Spark
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(SMALL),
            "AIRFLOW__PEAKFLOW__RETRIES": "0",  # so that no fault hides behind a second try
        }

    def rows(self, sql):
        with self.database.connect() as connection:
            return connection.exec_driver_sql(sql).all()

    def names(self, folder):
        return self.on_yarn.python(
            "import json; from peakflow.flow.connections.storage import files_for\n"
            f"print(json.dumps(files_for({folder!r}).names({folder!r})))"
        )

    def newest_log(self):
        return max(self.on_yarn.home.glob("airflow/logs/peakflow_run/*.log")).read_text()

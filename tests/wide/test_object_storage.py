"""S3 as the storage root: its faults, its refusals, and step DAGs on a cluster."""

import os
import subprocess
import sys

from tests.stack.services import CHECKOUT
from tests.wide.cloud.servers import CLIENTS, SPARK_JARS


def test_faults_lose_nothing_and_repeat_nothing(s3):
    environment = CLIENTS | {
        "AIRFLOW_CONN_AWS_DEFAULT": s3.connection(),
        "PYSPARK_SUBMIT_ARGS": f"--jars {SPARK_JARS['spark.jars']} pyspark-shell",
    }
    faults = [
        sys.executable,
        "-m",
        "pytest",
        "--wide",
        "--tb=short",
        "tests/wide/cloud/s3_faults.py",
    ]
    subprocess.run(faults, cwd=CHECKOUT, env=os.environ | environment, check=True)

import pytest

from tests.hosts.compose import Compose
from tests.hosts.image import build
from tests.stack.scheduler import Airflow
from tests.wide.cloud.servers import INSTALLED, install

CELERY = {
    "PYTHONPATH": "/opt/celery/packages",
    "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
    "AIRFLOW__CELERY__BROKER_URL": "redis://redis/0",
    "AIRFLOW__CELERY__RESULT_BACKEND": "redis://redis/1",
    "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
    "AIRFLOW__CELERY__OPERATION_TIMEOUT": "60",
}
# The sample tables are so small that they would need no Spark.
ON_SPARK = {"AIRFLOW__PEAKFLOW__PARTITIONS": "2"}


def celery_services(services):
    """A scheduler, a broker, and two workers with a queue each. The image has no Celery."""
    scheduler = services["airflow-scheduler"]
    shared = scheduler | {"volumes": [*scheduler["volumes"], f"{INSTALLED}:/opt/celery"]}
    environment = scheduler["environment"] | CELERY | ON_SPARK

    def worker(name):
        start = "airflow", "celery", "worker", f"--queues={name}", "--concurrency=2"
        own = {"STACK_HOST": name}
        return shared | {
            "command": ["stack/run.sh", *start, "--skip-serve-logs"],
            "environment": environment | own,
        }

    redis = "/opt/celery/servers/bin/redis-server", "--protected-mode", "no", "--save", ""
    return {
        "redis": shared | {"command": redis},
        "celery-scheduler": shared | {"environment": environment},
        **{name: worker(name) for name in ("celery-1", "celery-2")},
    }


@pytest.fixture(scope="session")
def compose():
    install()
    with Compose(build(), celery_services) as compose:
        compose.up("airflow-scheduler", "airflow-dag-processor", "airflow-triggerer")
        yield compose


@pytest.fixture(scope="session")
def airflow(compose):
    airflow = Airflow(compose, {})
    airflow.log_in()
    return airflow

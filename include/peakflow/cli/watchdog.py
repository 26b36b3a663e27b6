"""A process that fails a run whose `peakflow run` has ended too soon, even by `kill -9`.

No scheduler watches such a run, so it would stay `running`, and the next scheduler to start
would take it up and publish it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from peakflow.flow.session.lease import OWNER, end_servers

_FINISHED = b"finished"


@contextmanager
def watched(dag_id: str, logical_date: datetime) -> Iterator[None]:
    """Mark the DAG's run with this logical date as failed, unless the block completes."""
    command = [sys.executable, "-m", __name__, dag_id, logical_date.isoformat()]
    # In a session of its own, so that a signal to the command's process group spares it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        assert watchdog.stdin is not None
        # A fork, as of OpenLineage's listener, would hold the pipe open, and both would wait.
        os.register_at_fork(after_in_child=watchdog.stdin.close)
        yield
        watchdog.communicate(_FINISHED)


def _fail(dag_id: str, logical_date: str) -> None:
    from peakflow.flow import airflow_internals
    from peakflow.flow.metadata.history import PipelineRun, prepare_tasks

    dag_run = airflow_internals.find_run(dag_id, logical_date=datetime.fromisoformat(logical_date))
    if dag_run is None or dag_run.state in ("success", "failed"):
        return
    try:
        for task_id in prepare_tasks(dag_id):
            run = PipelineRun(dag_run, task_id).run
            if run and run.pipeline.results and run.request.settings.publish:
                run.abandon_unfinished_result()
    finally:
        airflow_internals.fail_run(dag_id, dag_run.run_id)


if __name__ == "__main__" and sys.stdin.buffer.read() != _FINISHED:
    end_servers(os.environ.get(OWNER, __name__))
    _fail(*sys.argv[1:])

import json
from dataclasses import replace

import pytest

from peakflow.errors import InputError
from peakflow.flow.tasks.workers import check_shared
from tests.runs import new_request


@pytest.mark.parametrize("executor", ["CeleryExecutor", "LocalExecutor,KubernetesExecutor"])
def test_a_worker_that_lacks_the_runs_local_files_refuses(executor, tmp_path, monkeypatch):
    results = tmp_path / "results.db"
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps({"conn_type": "sqlite", "host": str(results)}))
    in_folder = new_request("friend_groups", str(tmp_path))
    in_bucket = new_request("friend_groups", "s3://lake")
    check_shared(in_folder)  # on one machine, a cleared task makes its folder anew

    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", executor)
    with pytest.raises(InputError, match=f"has no {in_folder.output}, .* share no folder"):
        check_shared(in_folder)
    check_shared(in_bucket)
    with pytest.raises(InputError, match=f"has no {results}"):
        check_shared(replace(in_bucket, results_conn_id="db"))
    results.touch()
    check_shared(replace(in_bucket, results_conn_id="db", output=str(tmp_path)))

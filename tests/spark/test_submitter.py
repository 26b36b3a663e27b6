import json
import subprocess
import sys

import psutil

from peakflow.core.attempt import SUBMITTER
from peakflow.spark.submitter import submitter_is_gone
from tests.stack.services import family, kill, living, wait_for

SUBMIT = """
import subprocess, sys
from peakflow.flow.session.launch import spark_environment
from peakflow.core.spark_conf import spark_conf
conf = [f"--conf={name}={value}" for name, value in spark_conf("local").items()]
command = ["spark-submit", "--master=local", *conf, sys.argv[1]]
subprocess.run(command, env=spark_environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
"""
HANGING_JOB = """
import pathlib, time
from peakflow.spark import main

def hang(_):
    pathlib.Path(MARK).touch()
    time.sleep(600)

main.run = lambda spark, *_: spark.sparkContext.parallelize([0]).foreach(hang)
main.main("publish", REQUEST, "1", '{"task": "publish", "try_number": 1}')
"""


def test_a_job_ends_with_its_jvm_and_workers_when_its_submitter_is_killed(site, tmp_path):
    script, mark = tmp_path / "job.py", tmp_path / "running"
    script.write_text(
        f"MARK, REQUEST = {str(mark)!r}, {json.dumps(site.request().dump())!r}{HANGING_JOB}"
    )
    with psutil.Popen([sys.executable, "-c", SUBMIT, script]) as submitter:
        wait_for(lambda: mark.exists() or submitter.poll() is not None, "the task to start")
        job = family(submitter)[1:]
        try:
            assert "java" in [process.name() for process in job]
            submitter.kill()  # and not waited for, so it stays as a zombie
            wait_for(lambda: not living(job), "the job to end", seconds=120)
        finally:
            kill([submitter, *job])


def test_another_process_with_the_submitters_pid_is_not_taken_for_it(monkeypatch):
    with psutil.Popen(["cat"], stdin=subprocess.PIPE) as process:
        monkeypatch.setenv(SUBMITTER, f"{process.pid} {process.create_time()}")
        assert not submitter_is_gone()
        monkeypatch.setenv(SUBMITTER, f"{process.pid} {process.create_time() - 60}")
        assert submitter_is_gone()

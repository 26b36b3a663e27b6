import asyncio
import subprocess
import sys
from pathlib import Path

from peakflow.ui.plugin import _single_writer

PLUGIN_FILE = Path(__file__).parents[2] / "plugins/peakflow_plugin.py"

SCRIPT = """
import importlib.metadata, runpy, sys
import airflow.listeners, airflow.plugins_manager, airflow.timetables.interval

before = set(sys.modules)
import peakflow.ui.plugin
assert set(sys.modules) - before == {
    "peakflow", "peakflow.core", "peakflow.core.version", "peakflow.ui", "peakflow.ui.plugin",
    "peakflow.flow", "peakflow.flow.timetable",
}

assert "PeakflowPlugin" not in runpy.run_path(sys.argv[1])
importlib.metadata.entry_points = lambda **_: []  # as if the wheel were not installed
assert "PeakflowPlugin" in runpy.run_path(sys.argv[1])
"""


def test_the_plugin_is_light_and_its_file_yields_to_the_entry_point(tmp_path):
    command = [sys.executable, "-c", SCRIPT, PLUGIN_FILE]
    subprocess.run(command, env={"AIRFLOW_HOME": str(tmp_path)}, check=True)


def test_the_embedded_server_lets_one_request_write_at_a_time_and_any_read():
    events = []

    async def app(scope, receive, send):
        events.append(f"{scope['method']} begins")
        await asyncio.sleep(0)
        events.append(f"{scope['method']} ends")

    async def ask():
        served = _single_writer(app)
        await asyncio.gather(*(served({"method": m}, None, None) for m in ("PUT", "POST", "GET")))

    asyncio.run(ask())
    assert events.index("GET begins") < events.index("PUT ends") < events.index("POST begins")

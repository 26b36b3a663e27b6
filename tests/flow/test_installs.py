"""The two ways into an Airflow that is not ours: the wheel, and the repository's folders."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from peakflow.core.dag_folder import dag_ids

REPOSITORY = Path(__file__).parents[2]
LOOK = """
import json
from airflow import plugins_manager
from airflow.dag_processing.dagbag import DagBag
bag = DagBag()
import peakflow
print(json.dumps({
    "dags": sorted(bag.dags),
    "errors": bag.import_errors | plugins_manager.get_import_errors(),
    "plugins": [plugin["name"] for plugin in plugins_manager.get_plugin_info()],
    "package": peakflow.__file__,
}))
"""


def look(home, dags, *packages):
    """What Airflow finds, with every package of this environment but peakflow."""
    others = home / "others"
    others.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "peakflow" not in entry.name:
            (others / entry.name).symlink_to(entry)
    path = os.pathsep.join(map(str, [*packages, others]))
    environment = {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    environment |= {"PYTHONPATH": path, "PATH": os.environ["PATH"]}
    output = subprocess.check_output([sys.executable, "-S", "-c", LOOK], env=environment, cwd=home)
    found = json.loads(output.splitlines()[-1])
    assert (found["dags"], found["errors"]) == (sorted(dags), {})
    assert found["plugins"].count("peakflow") == 1
    return Path(found["package"])


def test_the_wheel_and_a_file_of_three_lines(tmp_path):
    wheels, packages = tmp_path / "wheels", tmp_path / "packages"
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", wheels]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    shutil.unpack_archive(next(wheels.iterdir()), packages, "zip")
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/peakflow_dags.py").write_text(
        '"""Airflow DAGs from peakflow."""\n'
        "from peakflow.flow.catalog import dags\n"
        "globals().update(dags())\n"
    )
    assert look(tmp_path, dag_ids(), packages).is_relative_to(packages)


def test_the_folders_in_an_astro_style_project(tmp_path):
    for folder in ("dags", "plugins", "include"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder, symlinks=True)
    demos = ["demo_friend_groups", "demo_title_topics"]
    assert look(tmp_path, dag_ids() + demos).is_relative_to(tmp_path)

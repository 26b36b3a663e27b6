"""The releases whose stored formats must stay readable, from the repository's history."""

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
SCHEMA_1 = "bfd46d5"  # version 0.2.0: result schema 1, and title model 1
SCHEMA_2 = "aba434b"
SCHEMA_3 = "5c18429"  # version 0.3.0: also title model 2, and the groups' first model
SCHEMA_4 = "64c5ef0"  # version 0.4.0: also title model 3, and the groups' model 2


def check_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This copy of the repository lacks the commit {commit}.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder

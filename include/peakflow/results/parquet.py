"""Results whose rows are Parquet files on the storage root.

Each result has a folder of its own, which only a rollback may change. It appears, whole, when its
output's `published.json` names it. That file is a copy of what the ledger says.
"""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import runs
from peakflow.results.tables import FindKind
from peakflow.storage.files import Files, locate
from peakflow.store.database import exclusive


def result_folder(root: str, output: str, result_id: str) -> str:
    return f"{output_folder(root, output)}/{result_id}"


def parquet_results(connection: sa.Connection, output: str) -> Sequence[ledger.Result]:
    """Return the output's results that were stored as Parquet, in any status."""
    return ledger.results(connection, runs.c.output == output, runs.c.parquet_folder != "")


def write_index(
    engine: sa.Engine, files: Files, root: str, output: str, find_kind: FindKind
) -> None:
    """Rewrite `published.json` from the ledger, if the output has ever been stored as Parquet."""
    with engine.connect() as connection:
        if not parquet_results(connection, output):
            return
    with exclusive(engine) as connection:  # so that the last writer has seen the last change
        names = outputs.tables_of(connection, output, find_kind).parquet_names
        days = [_entry(result, names) for result in ledger.published(connection, output)]
        index = json.dumps({"latest": next(iter(days), None), "days": days}, indent=2)
        files.write(f"{output_folder(root, output)}/published.json", index.encode())


def _entry(result: ledger.Result, names: list[str]) -> dict[str, Any]:
    kept = [name for name in names if name not in (result.removed_tables or ())]
    folders = {name: f"{result.parquet_folder}/{name}" for name in kept if result.parquet_folder}
    return {"day": str(result.day), "result_id": result.result_id, "tables": folders}


def output_folder(root: str, output: str) -> str:
    # Without its dots escaped, an output named `..` would lead out of the folder.
    return locate(root, f"results/{quote(output, safe='').replace('.', '%2E')}")

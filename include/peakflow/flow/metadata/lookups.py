"""Opening a published result for questions, with its model and its source."""

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.connections.sources import source_engine
from peakflow.flow.connections.storage import files_for
from peakflow.pipeline import result_kind
from peakflow.results.ledger import Result
from peakflow.results.queries.lookup import Lookup
from peakflow.storage.files import model_of


def open_lookup(connection: sa.Connection, result: Result) -> Lookup:
    return Lookup(connection, result, _read_model, source_engine, find_kind=result_kind)


def _read_model(result: Result) -> bytes:
    model = model_of(result.root or config.root(), result.result_id)
    try:
        return files_for(model).read(model)
    except FileNotFoundError:
        raise InputError(
            f"The model {model} is missing. Run {result.dag_id} again to write a new one."
        ) from None

"""Opening a published result for questions, with its model and its source."""

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.sources import source_engine
from peakflow.flow.storage import files_for
from peakflow.store.files import model_of
from peakflow.store.ledger import Result
from peakflow.store.lookup import Lookup


def open_lookup(connection: sa.Connection, result: Result) -> Lookup:
    return Lookup(connection, result, _read_model, source_engine)


def _read_model(result: Result) -> bytes:
    model = model_of(result.root or config.root(), result.result_id)
    try:
        return files_for(model).read(model)
    except FileNotFoundError:
        raise InputError(
            f"The model {model} is missing. Run {result.dag_id} again to write a new one."
        ) from None

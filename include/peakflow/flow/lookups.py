"""Opening a published result for questions, with its model and its source."""

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.connections import url_of
from peakflow.flow.storage import files_for
from peakflow.store.database import connect
from peakflow.store.files import model_of
from peakflow.store.ledger import Result
from peakflow.store.lookup import Lookup


def open_lookup(connection: sa.Connection, result: Result) -> Lookup:
    return Lookup(connection, result, _read_model, lambda conn_id: connect(url_of(conn_id)))


def _read_model(result: Result) -> bytes:
    model = model_of(result.root or config.root(), result.result_id)
    try:
        return files_for(model).read(model)
    except FileNotFoundError:
        raise InputError(
            f"The model {model} is missing. Run {result.dag_id} again to write a new one."
        ) from None

"""Reading the model that a result was published with."""

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.storage import files_for
from peakflow.store.files import model_of
from peakflow.store.ledger import Result


def read_model(result: Result) -> bytes:
    model = model_of(result.root or config.root(), result.result_id)
    try:
        return files_for(model).read(model)
    except FileNotFoundError:
        raise InputError(
            f"The model {model} is missing. Run {result.dag_id} again to write a new one."
        ) from None

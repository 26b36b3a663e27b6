"""The results databases that the command looks in. Each DAG or task group may have its own."""

import logging
from collections.abc import Callable

import sqlalchemy as sa

from peakflow.errors import InputError, choices, error_line
from peakflow.flow import connections
from peakflow.flow.metadata import history
from peakflow.pipeline import result_kind
from peakflow.results import outputs
from peakflow.results.migration import open_results

log = logging.getLogger("peakflow")


def ledgers(conn_id: str | None, must_reach_all: bool = False) -> dict[str, sa.Engine]:
    """Return an engine for each results database, keyed by the first connection that names it."""
    conn_ids = [conn_id] if conn_id else history.results_conn_ids()
    engines: dict[str, sa.Engine] = {}
    for each in conn_ids:
        try:
            engine = open_results(connections.url_of(each), result_kind)
        except (connections.MissingConnectionError, sa.exc.OperationalError) as error:
            if len(conn_ids) == 1:
                raise
            if must_reach_all and isinstance(error, sa.exc.OperationalError):
                raise InputError(
                    f"Cannot look in {each!r}: {error_line(error)}. Name one with --conn-id."
                ) from None
            log.warning("Leaving out the connection %r: %s", each, error_line(error))
            continue
        if _database_identity(engine) not in map(_database_identity, engines.values()):
            engines[each] = engine
    if not engines:
        raise InputError("No results database can be reached.")
    return engines


def the_one_with(
    engines: dict[str, sa.Engine], name: str, holds: Callable[[sa.Connection], object]
) -> sa.Engine:
    """Return the database for which `holds` is true, or else one that has outputs to suggest."""
    holding = _matching(engines, holds)
    if len(holding) > 1:
        raise InputError(
            f"{name!r} is in several databases. Choose one with --conn-id: {choices(holding)}."
        )
    return engines[(holding or _matching(engines, outputs.names) or list(engines))[0]]


def _matching(engines: dict[str, sa.Engine], test: Callable[[sa.Connection], object]) -> list[str]:
    found = []
    for conn_id, engine in engines.items():
        with engine.connect() as connection:
            found += [conn_id] if test(connection) else []
    return found


def _database_identity(engine: sa.Engine) -> tuple[object, ...]:
    url = engine.url
    return url.get_backend_name(), url.host, url.port, url.database, url.query.get("options")

"""An export from a real PostgreSQL standby."""

import pytest
import sqlalchemy as sa

from peakflow.sources.database_table import Source
from peakflow.store.database import connect
from tests.stack.databases import standby
from tests.stack.services import wait_for
from tests.store.sql import execute

READERS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""


def test_a_cancelled_export_names_the_setting_to_change():
    with standby() as (primary, url):
        execute(primary, "CREATE TABLE users AS SELECT generate_series(1, 60000) AS id")
        wait_for(lambda: execute(url, "SELECT to_regclass('users')")[0][0], "the table")
        batches = Source.find(connect(url), "users").stream(connect(url), ["id"])
        next(batches)

        execute(primary, "TRUNCATE users")
        wait_for(lambda: execute(url, READERS) == [(0,)], "the standby to end the export")
        with pytest.raises(RuntimeError, match="set max_standby_streaming_delay"):
            list(batches)

        with pytest.raises(sa.exc.ProgrammingError):  # other errors keep their own words
            list(Source(None, "gone", {}, False).stream(connect(url), []))

"""An export from a real PostgreSQL standby."""

import pytest
import sqlalchemy as sa

from peakflow.sources.database_table import Source
from peakflow.sources.fields import Field
from peakflow.sources.postgresql_copy import read
from peakflow.store.database import connect
from tests.stack.databases import standby
from tests.stack.services import wait_for
from tests.store.sql import execute

READERS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""


@pytest.mark.timeout(120)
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

        execute(
            primary,
            """INSERT INTO users SELECT generate_series(1, 60000);
            CREATE VIEW endless AS SELECT a.id FROM users AS a, users AS b""",
        )
        wait_for(lambda: execute(url, "SELECT to_regclass('endless')")[0][0], "the view")
        endless, fields = Source.find(connect(url), "endless"), [Field("id", "integer")]
        batches = read(connect(url), endless, ["id"], None, fields)
        next(batches)
        execute(primary, "TRUNCATE users")
        with pytest.raises(RuntimeError, match="set max_standby_streaming_delay"):
            sum(map(len, batches))

        with pytest.raises(sa.exc.ProgrammingError):  # other errors keep their own words
            list(Source(None, "gone", {}, False).stream(connect(url), []))

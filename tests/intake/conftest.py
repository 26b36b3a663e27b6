import pytest
import sqlalchemy as sa

from peakflow.intake.load import load_file
from peakflow.intake.reading import Options
from peakflow.store.database import connect


class Desk:
    """A database, and a folder of files to load into it."""

    def __init__(self, url, folder):
        self.engine, self.folder = connect(url), folder
        self.notes = ""

    def load(self, content, name="file.csv", table="t", replace=False, **options):
        """Load text, bytes or (for None) the file that is there, and return the table."""
        path = self.folder / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        loaded = load_file(self.engine, path, table, replace, Options(**options))
        self.notes = "\n".join(loaded.notes)
        return self.read(loaded.table)

    def read(self, name="t"):
        with self.engine.connect() as connection:
            table = sa.Table(name, sa.MetaData(), autoload_with=connection)
            rows = connection.execute(table.select()).all()
        return {column.name: [row[at] for row in rows] for at, column in enumerate(table.c)}

    def column(self, *cells, name="x", separator=",", **options):
        """What becomes of one column's cells."""
        lines = [f'{at}{separator}"{cell}"' for at, cell in enumerate(cells)]
        text = "\n".join([f"n{separator}{name}", *lines])
        return self.load(text, replace=True, header_line=1, **options)[name]

    def execute(self, statement):
        with self.engine.begin() as connection:
            connection.execute(sa.text(statement))

    def tables(self):
        return sa.inspect(self.engine).get_table_names()


@pytest.fixture
def desk(tmp_path):
    return Desk(f"sqlite:///{tmp_path}/desk.db", tmp_path)


@pytest.fixture
def any_desk(database_url, tmp_path):
    return Desk(database_url, tmp_path)

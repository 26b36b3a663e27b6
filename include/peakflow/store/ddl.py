"""Bringing stored tables and views up to their declarations, by adding and never by rebuilding.

A rebuilt table would lose its users' indexes and grants, and on PostgreSQL a dropped view would
take their own views with it.
"""

from collections.abc import Mapping

import sqlalchemy as sa

_POSTGRESQL_OPTIONS = sa.text(
    "SELECT unnest(reloptions) FROM pg_class WHERE oid = CAST(quote_ident(:name) AS regclass)"
)
_MYSQL_SECURITY = sa.text("""
    SELECT definer, security_type FROM information_schema.views
    WHERE table_schema = database() AND table_name = :name
""")
_SQLITE_TRIGGERS = sa.text(
    "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = :name COLLATE NOCASE"
)


def extend_tables(connection: sa.Connection, metadata: sa.MetaData) -> None:
    """Create the tables that are missing, and add the columns and indexes that the others lack."""
    metadata.create_all(connection)
    quote = connection.dialect.identifier_preparer.quote
    for table in metadata.tables.values():
        stored = column_names(connection, table.name)
        for column in table.c:
            if column.name not in stored:
                definition = sa.schema.CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {quote(table.name)} ADD {definition}")
        for index in table.indexes:
            index.create(connection, checkfirst=True)


def extend_views(
    connection: sa.Connection,
    views: Mapping[str, sa.Select | sa.CompoundSelect],
    redefine_all: bool = False,
) -> None:
    """Create the views that are missing, and redefine those that lack a column."""
    stored = set(sa.inspect(connection).get_view_names())
    for name, query in views.items():
        if name not in stored:
            _define_view(connection, "CREATE", name, query)
            continue
        present, wanted = column_names(connection, name), query.selected_columns
        added = [column for column in wanted.keys() if column not in present]  # noqa: SIM118
        if added or redefine_all:
            if isinstance(query, sa.Select):  # PostgreSQL takes new columns only at the end
                query = query.with_only_columns(*(wanted[column] for column in present + added))
            _replace_view(connection, name, query)


def drop_view(connection: sa.Connection, name: str) -> None:
    quote = connection.dialect.identifier_preparer.quote
    connection.exec_driver_sql(f"DROP VIEW IF EXISTS {quote(name)}")


def column_names(connection: sa.Connection, table: str) -> list[str]:
    no_rows = sa.select(sa.text("*")).select_from(sa.table(table)).where(sa.false())
    # SQLAlchemy's cache would keep the names from before a column was added.
    with connection.execute(no_rows, execution_options={"compiled_cache": None}) as result:
        return list(result.keys())


def _replace_view(connection: sa.Connection, name: str, query: sa.SelectBase) -> None:
    """Give a view a new query, and keep what an administrator has set on it.

    `CREATE OR REPLACE` keeps the grants, but resets whose rights the view is read with.
    """
    quote, view = connection.dialect.identifier_preparer.quote_identifier, {"name": name}
    match connection.dialect.name:
        case "postgresql":
            options = ", ".join(connection.scalars(_POSTGRESQL_OPTIONS, view))
            clause = f"WITH ({options})" if options else ""
            _define_view(connection, "CREATE OR REPLACE", name, query, clause)
        case "mysql":
            definer, security = connection.execute(_MYSQL_SECURITY, view).one()
            account = "@".join(map(quote, filter(None, definer.rsplit("@", 1))))
            verb = f"CREATE OR REPLACE DEFINER = {account} SQL SECURITY {security}"
            _define_view(connection, verb, name, query)
        case _:  # SQLite cannot replace a view, but has no grants, and finds views by their names
            triggers = connection.scalars(_SQLITE_TRIGGERS, view).all()
            drop_view(connection, name)
            _define_view(connection, "CREATE", name, query)
            for trigger in triggers:
                connection.exec_driver_sql(trigger)


def _define_view(
    connection: sa.Connection, verb: str, name: str, query: sa.SelectBase, options: str = ""
) -> None:
    """Create a view. `CreateView` needs SQLAlchemy 2.1, which Snowflake's provider forbids."""
    select = query.compile(connection, compile_kwargs={"literal_binds": True})
    quote = connection.dialect.identifier_preparer.quote
    connection.exec_driver_sql(f"{verb} VIEW {quote(name)} {options} AS {select}")

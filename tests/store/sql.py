"""Statements as a user would type them."""

from peakflow.store.database import connect


def execute(url, script):
    """Run statements, and return the last one's rows."""
    with connect(url).begin() as connection:
        if connection.dialect.name == "mysql":
            connection.exec_driver_sql("SET sql_mode = 'ALLOW_INVALID_DATES'")
        for statement in filter(str.strip, script.split(";")):
            result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None

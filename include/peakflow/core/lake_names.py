"""The names of Hive tables and Parquet folders."""

HIVE = "hive:"


def is_in_lake(name: str) -> bool:
    """Tell whether a name is of a Hive table or a Parquet folder, which Spark reads directly."""
    return is_hive_table(name) or name.startswith("/") or "://" in name


def is_hive_table(name: str) -> bool:
    return name.lower().startswith(HIVE)


def lake_name(wanted: str) -> str:
    """Return the canonical spelling of a lake table's name, which an output records."""
    if not is_hive_table(wanted):
        return wanted.rstrip("/")
    database, _, table = wanted[len(HIVE) :].strip("/ ").lower().rpartition(".")
    return f"{HIVE}{database or 'default'}.{table}"

"""The Assets that a pipeline reads and updates."""

from urllib.parse import quote

from airflow.sdk import Asset, AssetAlias

# Carries the events of outputs that are known only once a run has started.
RUN_TIME_OUTPUTS = AssetAlias("peakflow.run_time_outputs")


def output_asset(output: str) -> Asset:
    """Return the Asset that every result published to this output updates."""
    return _asset("output", output)


def source_asset(conn_id: str, table: str) -> Asset:
    return _asset("source", conn_id, table)


def dag_asset(dag_id: str) -> Asset:
    """Return the Asset that a DAG updates when it publishes to its own output."""
    return Asset(name=f"peakflow_{_ascii(dag_id)}", uri=f"peakflow://{_ascii(dag_id)}")


def _asset(kind: str, *names: str) -> Asset:
    parts = [kind, *map(_ascii, names)]
    return Asset(name=".".join(["peakflow", *parts]), uri=f"peakflow://{'/'.join(parts)}")


def _ascii(name: str) -> str:
    return quote(name, safe="")  # Airflow on MySQL stores only ASCII names

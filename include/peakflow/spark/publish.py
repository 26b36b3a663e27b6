"""Write a result's rows, count them, and publish them all at once."""

import os

import sqlalchemy as sa

from peakflow.core.request import RESULTS_URL
from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results.migration import open_results
from peakflow.results.parts import write_part
from peakflow.results.publication import Publication
from peakflow.spark.database_io import MOST_CONNECTIONS, Parcels, write_database
from peakflow.spark.hadoop_files import HadoopFiles
from peakflow.spark.key_ranges import key_ranges, sorted_ranges
from peakflow.spark.publish_parquet import publish_as_parquet
from peakflow.spark.step import Step, log
from peakflow.storage.files import model_of
from peakflow.summaries import ExportSummary, PublishSummary

_ROWS_AN_INSERT = 65_536  # more would save calls, and hold more of them as Python's objects


def run(step: Step) -> PublishSummary:
    url, request = os.environ[RESULTS_URL], step.request
    export, result = step.upstream(ExportSummary), step.upstream(step.pipeline.result_summary)
    if step.input.rows("members") != export.rows:
        raise InputError("The export has changed since it was clustered. Clear the tasks after it.")

    step.begin()
    engine = open_results(url, result_kind)
    # The fence is checked as each transaction commits too, since it may wait long for its lock.
    sa.event.listen(engine, "commit", lambda _: step.output.check_attempt())
    step.output.check_attempt()
    publication = Publication.open(engine, request, export, result, result_kind)
    if not publication.is_published():
        tables, as_parquet = publication.tables, request.settings.store_in == "parquet"
        # The views compare those with a trend from day to day, so the database needs them too.
        for name in tables.schema.tables_with_trend if as_parquet else tables.rows:
            _write(step, url, publication, name)
        if model_file := tables.schema.model_file:
            model = model_of(request.root, publication.result_id)
            HadoopFiles(step.spark).write(model, step.input.get(model_file))
        if as_parquet:
            publish_as_parquet(step, publication, result)
        else:
            publication.publish(result.clusters, result.warm)
    log.info("Published result %s for %s.", publication.result_id, request.day)
    return step.save(publication.summary())


def _write(step: Step, url: str, publication: Publication, name: str) -> None:
    tables, result_id = publication.tables, publication.result_id
    table, renamed = tables.rows[name], {"cluster": f"{tables.kind.cluster_noun}_id"}
    columns = [renamed.get(each, each) for each in table.c.keys()[1:]]
    # In key order, rows fill the table's index from one end.
    key = renamed.get(first := table.primary_key.columns.keys()[1], first)

    def write(parcels: Parcels) -> None:
        for part, rows in sorted_ranges(parcels, key):
            write_part(url, table, result_id, name, part, rows.to_batches(_ROWS_AN_INSERT))

    writers = 1 if publication.engine.dialect.name == "sqlite" else MOST_CONNECTIONS
    write_database(step, key_ranges(step.input, name, columns, key), writers, write)

    written, expected = publication.count(name), step.input.rows(name)
    if written != expected:
        raise RuntimeError(f"The database holds {written:,} of {expected:,} rows of {name}.")

"""Small made-up topic results, published without Spark."""

import uuid
from dataclasses import replace

import pyarrow as pa

from peakflow.pipeline import result_kind
from peakflow.results.publication import Publication, write_part
from peakflow.store.database import connect
from peakflow.summaries import ExportSummary
from peakflow.titles.summaries import DescribedTopic, DescribeSummary
from tests.runs import new_request


def exported(table, id_kind="integer", rows=1):
    return ExportSummary(table=table, rows=rows, columns=[], id_column="id", id_kind=id_kind)


def write_rows(url, publication, name, rows):
    """Write tuples as one part. Columns past their end are NULL."""
    table = publication.tables.rows[name]
    names = table.c.keys()[1:]
    columns = {n: [(*row, *[None] * len(names))[at] for row in rows] for at, n in enumerate(names)}
    write_part(url, table, publication.result_id, name, 0, [pa.record_batch(columns)])


class Draft:
    """A result with one topic a word, and one title in each. A word may map to its own fields."""

    def __init__(
        self,
        url,
        day,
        words,
        output="title",
        table="titles",
        run_id=None,
        kind="integer",
        builds_on=None,
        **result,
    ):
        self.url, self.output = url, output
        fields = words if isinstance(words, dict) else {word: {} for word in words}
        self.clusters = [
            DescribedTopic(
                **{"size": 1, "signature": {w: 1}, "representative": w, "keywords": [w]}
                | {"cluster": at, "samples": []}
                | fields[w]
            )
            for at, w in enumerate(words)
        ]
        rows = sum(each.size for each in self.clusters)
        request = new_request("title_topics", day=day, run_id=run_id, output=output, table=table)
        result |= {"stamp": uuid.uuid4().hex, "warm": bool(builds_on)}
        self.arguments = (
            replace(request, builds_on=builds_on),
            exported(table, kind, rows),
            DescribeSummary(rows=rows, clusters=self.clusters, **result),
        )
        self.publication = Publication.open(connect(url), *self.arguments, result_kind)
        self.id = self.publication.result_id

    def write(self):
        rows = [(at, at, 1.0) for at in range(len(self.clusters))]
        write_rows(self.url, self.publication, "members", rows)
        return self

    def publish(self):
        self.publication.publish()
        return self


def publish(url, day, words, **options):
    return Draft(url, day, words, **options).write().publish()


def query(url, sql):
    with connect(url).begin() as connection:
        result = connection.exec_driver_sql(sql)
        return sorted(map(tuple, result)) if result.returns_rows else None


def topics(url, view="title_topics_latest"):
    return dict(query(url, f"SELECT keywords, topic_id FROM {view}"))

"""Runs jobs as the operators do, on a shared Spark session."""

from dataclasses import asdict

import pandas as pd

from peakflow.core.request import RESULTS_URL, SOURCE_URL
from peakflow.pipeline import find_pipeline
from peakflow.spark import main
from peakflow.store.database import connect
from tests.runs import new_request


def run_whole(spark, job, request, **more):
    """A loop's last pass runs all the rounds that are left."""
    return main.run(
        lambda: spark,
        job,
        request,
        getattr(find_pipeline(request.pipeline).job(job), "passes", 1),
        **more,
    )


class Site:
    def __init__(self, spark, url, root):
        self.spark, self.url, self.root = spark, url, root
        self.engine = connect(url)
        self.secrets = {SOURCE_URL: url, RESULTS_URL: url}

    def load(self, table, frame):
        pd.DataFrame(frame).to_sql(table, self.engine, index=False, if_exists="replace")

    def request(self, pipeline="friend_groups", **arguments):
        return new_request(pipeline, self.root, **arguments)

    def run(self, request, *jobs):
        """Run jobs in turn, and a loop to its end. Returns the last summary, as a dictionary."""
        return asdict(
            [run_whole(self.spark, job, request, secrets=self.secrets) for job in jobs][-1]
        )

    def table(self, request, name):
        return self.spark.read.parquet(f"{request.output}/{name}").toPandas()

    def query(self, sql):
        with self.engine.connect() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(sql)]

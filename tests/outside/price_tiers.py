"""A pipeline from outside the package: products in tiers by the digits of their price."""

from dataclasses import dataclass

import sqlalchemy as sa

from peakflow.pipeline import EXPORT, Job, Pipeline
from peakflow.report.section import ReportSection
from peakflow.settings import ResultSettings, SourceSettings, setting
from peakflow.store.result_tables import ResultSchema
from peakflow.summaries import Cluster, ResultSummary


class TierSettings(ResultSettings, SourceSettings):
    price_column: str = setting("price", "Price column", "The column that holds the prices.")


@dataclass(frozen=True, kw_only=True)
class Tier(Cluster):
    label: str


@dataclass(frozen=True, kw_only=True)
class TierSummary(ResultSummary):
    step = "find_tiers"
    clusters: list[Tier]


class TierTables(ResultSchema):
    def cluster_columns(self, id_type):
        return [sa.Column("label", sa.Text)]

    def similarity(self, earlier, later):
        return [[old == new for new in later] for old in earlier]


class TierReport(ReportSection):
    def caption(self, cluster):
        return cluster.details.label


def run(step):
    """The Spark job. It writes `members`, and describes the tiers."""
    step.begin()
    rows = step.exported([step.settings.price_column], ["price"])
    rows = rows.selectExpr("id", "length(string(bigint(price))) AS digits")
    sizes = dict(rows.groupBy("digits").count().collect())
    numbers = step.spark.createDataFrame(list(enumerate(sorted(sizes))), "tier_id int, digits int")
    members = rows.join(numbers, "digits").selectExpr("id", "tier_id", "string(NULL) AS reason")
    tiers = [
        Tier(cluster=at, size=sizes[digits], signature=digits, label=f"under {10**digits:,}")
        for at, digits in enumerate(sorted(sizes))
    ]
    return step.save(TierSummary(rows=step.output.write("members", members), clusters=tiers))


PRICE_TIERS = Pipeline(
    name="price_tiers:PRICE_TIERS",
    title="Price tiers",
    row_noun="product",
    cluster_noun="tier",
    settings=TierSettings,
    source_columns=lambda settings: [settings.price_column],
    jobs=[EXPORT, Job("price_tiers", TierSummary)],
    results=TierTables(),
    report=TierReport(),
)

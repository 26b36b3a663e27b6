"""The queries behind an output's views.

They show published results only, and compare each with the published day before it as they are
read. So a backfill, a rerun or a rollback of one day leaves every other day true.
"""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from peakflow.clusters.trend import is_falling, is_rising
from peakflow.results.ledger_tables import Status, hidden_ids, pinned_names, runs

_WEEK = 7  # the published days against which a story's trend is judged

Query = sa.Select | sa.CompoundSelect
Condition = sa.ColumnElement[bool]


@dataclass
class Views:
    output: str
    id_name: str  # of the column with a cluster's stable id, such as `group_id`
    clusters: sa.Table
    merges: sa.Table
    can_hide: bool

    def published(self, ledger: sa.FromClause = runs) -> Condition:
        return (ledger.c.output == self.output) & (ledger.c.status == Status.PUBLISHED.value)

    def latest(self) -> Condition:
        days = runs.alias("days")
        newest = sa.select(sa.func.max(days.c.day)).where(self.published(days))
        return self.published() & (runs.c.day == newest.scalar_subquery())

    def shown_clusters(self) -> sa.Subquery:
        """Return the clusters table without the quiet clusters, and with the pinned names."""
        table = self.clusters
        columns = (self._name(table) if each.name == "name" else each for each in table.c)
        return sa.select(*columns).where(table.c.size > 0).subquery("shown")

    def clusters_view(self, described: list[sa.Column[Any]]) -> sa.Select:
        table = self.clusters
        columns = [self._stable_id(table), table.c.size, *described, self._name(table)]
        if self.can_hide:
            columns.append(self._hidden(table.c.stable_id))
        query = sa.select(runs.c.day, *columns).select_from(_of_result(table))
        return query.where(table.c.size > 0)

    def rows(self, table: sa.Table, with_trend: bool = False) -> sa.Select:
        """Select a table's rows, with the cluster's stable id in place of its number."""
        clusters, joined = self.clusters, _of_result(table)
        columns: dict[str, sa.ColumnElement[Any]] = {each.name: each for each in table.c[1:]}
        if "cluster" in table.c:
            columns["cluster"] = self._stable_id(clusters)
            joined = joined.outerjoin(clusters, _cluster_of(table, clusters))
        if with_trend:
            (before, is_before), then = self._day_before(), table.alias("then_row")
            is_then = (then.c.result_id == before.c.result_id) & (then.c[1] == table.c[1])
            joined = joined.outerjoin(before, is_before).outerjoin(then, is_then)
            size = sa.func.coalesce(then.c.size, 0)
            week, is_week = self._day_before(_WEEK, "week")
            joined = joined.outerjoin(week, is_week)
            usual = self._usual_share(table, week) * before.c.row_count
            # On the day after a peak, a story is still far above its week, but it is not rising.
            counts = table.c.size, usual, runs.c.row_count, before.c.row_count
            change = _trend(*counts, may_rise=table.c.size >= size)
            columns |= {
                "first_day": self._first_day(table),
                "previous_size": size.label("previous_size"),
                "trend": change.label("trend"),
                "name": self._pinned_or(table.c.representative, table.c[1]),
            }
            if self.can_hide:
                columns["hidden"] = self._hidden(table.c[1])
        return sa.select(runs.c.day, *columns.values()).select_from(joined)

    def moves(self, members: sa.Table) -> sa.Select:
        """Select the rows that changed cluster since the published day before. NULL is none."""
        (before, is_before), earlier = self._day_before(), members.alias("then_row")
        now, then = self.clusters.alias("now_cluster"), self.clusters.alias("then_cluster")
        is_same_row = (earlier.c.result_id == before.c.result_id) & (earlier.c.id == members.c.id)
        joined = (
            _of_result(members)
            .join(before, is_before)
            .join(earlier, is_same_row)
            .outerjoin(now, _cluster_of(members, now))
            .outerjoin(then, _cluster_of(earlier, then))
        )
        ends = (
            then.c.stable_id.label(f"from_{self.id_name}"),
            now.c.stable_id.label(f"to_{self.id_name}"),
        )
        has_moved = now.c.stable_id.is_distinct_from(then.c.stable_id)
        return sa.select(runs.c.day, members.c.id, *ends).select_from(joined).where(has_moved)

    def changes(self, shown: Condition) -> Query:
        """Select each result's clusters beside those of the published day before it."""
        before, is_before = self._day_before()
        now, then = self.clusters.alias("now_cluster"), self.clusters.alias("then_cluster")
        is_now = now.c.result_id == runs.c.result_id
        is_then = then.c.result_id == before.c.result_id
        same = now.c.stable_id == then.c.stable_id
        merges = self.merges
        has_merged = (merges.c.result_id == runs.c.result_id) & (
            merges.c.stable_id == then.c.stable_id
        )

        def select(clusters: sa.FromClause, status: sa.ColumnElement[str]) -> sa.Select:
            sizes = sa.func.coalesce(now.c.size, 0), sa.func.coalesce(then.c.size, 0)
            totals = (run.c.row_count - run.c.unclustered_count for run in (runs, before))
            has_past = self._has_past(clusters)
            return sa.select(
                runs.c.day,
                self._stable_id(clusters),
                status.label("status"),
                sizes[0].label("size"),
                sizes[1].label("previous_size"),
                before.c.day.label("previous_day"),
                self._name(clusters),
                _trend(*sizes, *totals).label("trend"),
                sa.case((~has_past, now.c.split_from)).label("split_from"),
                merges.c.merged_into,
            ).where(shown, (clusters.c.size > 0) | has_past)

        held = sa.case((now.c.size == 0, "quiet"), (self._has_past(now), "continued"), else_="new")
        absent = sa.case((self._has_future(then), "quiet"), else_="ended")
        days = runs.outerjoin(before, is_before)
        of_held = days.join(now, is_now).outerjoin(then, is_then & same)
        of_absent = days.join(then, is_then).outerjoin(now, is_now & same)
        return sa.union_all(
            select(now, held).select_from(of_held.outerjoin(merges, has_merged)),
            select(then, absent)
            .select_from(of_absent.outerjoin(merges, has_merged))
            .where(now.c.size.is_(None)),
        )

    def _has_past(self, clusters: sa.FromClause) -> Condition:
        """Return the condition that the cluster had rows on an earlier published day."""
        query, other, day = self._other_days(self.clusters, clusters, "stable_id")
        return query.where(day < runs.c.day, other.c.size > 0).exists()

    def _has_future(self, clusters: sa.FromClause) -> Condition:
        """Return the condition that a later published day holds the cluster."""
        query, _, day = self._other_days(self.clusters, clusters, "stable_id")
        return query.where(day > runs.c.day).exists()

    def _first_day(self, table: sa.Table) -> sa.Label[Any]:
        """Select the id's first published day, or its stored first day if that has expired."""
        query, _, day = self._other_days(table, table, table.c[1].name)
        first = query.with_only_columns(sa.func.min(day)).scalar_subquery()
        days = runs.alias("kept_days")
        oldest = sa.select(sa.func.min(days.c.day)).where(self.published(days)).scalar_subquery()
        stored = table.c.first_day
        return sa.case((stored < oldest, stored), else_=first).label("first_day")

    def _other_days(
        self, table: sa.Table, own: sa.FromClause, key: str
    ) -> tuple[sa.Select, sa.FromClause, sa.ColumnElement[Any]]:
        """Return a subquery of the published rows with `own`'s key, its table and its day."""
        other, ledger = table.alias("other_row"), runs.alias("other_run")
        query = (
            sa.select(ledger.c.day)
            .select_from(other.join(ledger, ledger.c.result_id == other.c.result_id))
            .where(other.c[key] == own.c[key], self.published(ledger))
        )
        return query.correlate_except(other, ledger), other, ledger.c.day

    def _usual_share(self, table: sa.Table, week: sa.FromClause) -> sa.ColumnElement[Any]:
        """Select the id's mean share of the rows, on those days of its last week that had it."""
        query, other, day = self._other_days(table, table, table.c[1].name)
        share = other.c.size / sa.cast(day.table.c.row_count, sa.Double)
        query = query.where(day < runs.c.day, day >= sa.func.coalesce(week.c.day, day))
        return sa.func.coalesce(query.with_only_columns(sa.func.avg(share)).scalar_subquery(), 0)

    def _day_before(self, steps: int = 1, name: str = "before") -> tuple[sa.FromClause, Condition]:
        """Return an alias of the ledger, and the join to the published day so many steps back."""
        earlier, before = runs.alias("earlier"), runs.alias(f"{name}_run")
        day = sa.select(earlier.c.day).where(self.published(earlier), earlier.c.day < runs.c.day)
        day = day.order_by(earlier.c.day.desc()).limit(1).offset(steps - 1)
        is_that_day = before.c.day == day.correlate(runs).scalar_subquery()
        return before, self.published(before) & is_that_day

    def _stable_id(self, clusters: sa.FromClause) -> sa.Label[int]:
        return clusters.c.stable_id.label(self.id_name)

    def _name(self, clusters: sa.FromClause) -> sa.Label[str]:
        return self._pinned_or(clusters.c.name, clusters.c.stable_id)

    def _pinned_or(self, own_name: Any, stable_id: Any) -> sa.Label[str]:
        pins = pinned_names.c
        pin = sa.select(pins.name).where(pins.output == self.output, pins.stable_id == stable_id)
        return sa.func.coalesce(pin.scalar_subquery(), own_name).label("name")

    def _hidden(self, stable_id: Any) -> sa.Label[bool]:
        hidden = hidden_ids.c
        is_this = hidden.output == self.output, hidden.stable_id == stable_id
        return sa.select(hidden.stable_id).where(*is_this).exists().label("hidden")


def _of_result(table: sa.Table) -> sa.Join:
    return runs.join(table, table.c.result_id == runs.c.result_id)


def _cluster_of(rows: sa.FromClause, clusters: sa.FromClause) -> Condition:
    return (clusters.c.result_id == rows.c.result_id) & (clusters.c.cluster == rows.c.cluster)


def _trend(
    size: Any, previous_size: Any, total: Any, previous_total: Any, may_rise: Any = True
) -> sa.Case[str]:
    """Return SQL for `rising`, `falling` or `steady`. With no day before, it is `steady`."""
    counts = size, previous_size, total, previous_total
    rising = sa.and_(is_rising(*counts), may_rise)
    return sa.case((rising, "rising"), (is_falling(*counts), "falling"), else_="steady")

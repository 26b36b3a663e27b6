"""Collapse equal titles, fit the space on a sample, and encode every distinct title.

Writes `keys` (id, key, title), `points` (key, weight, title, point) and the starting model.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from peakflow.spark.arrow_rows import Shared
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary
from peakflow.titles.algorithm.clustering.initialization import Sample, TopicOptions, initial_model
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.distinct import text_keys
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import MAX_CHARACTERS
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.terms import TermSpace
from peakflow.titles.jobs import points
from peakflow.titles.summaries import VectorizeSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.titles.settings import TopicSettings

START_MODEL = "start.npz"

# What Python strips. The ideographic space is the last such character.
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(ord("\u3000") + 1))))

Batches = Iterator[pa.RecordBatch]


def run(step: Step[TopicSettings]) -> VectorizeSummary:
    step.begin()
    options = TopicOptions.read(step.settings, step.user_file)
    rows = step.upstream(ExportSummary).rows
    earlier = _earlier_model(step, options)
    with ExitStack() as cached:
        titles = _distinct_titles(step, step.size_for(rows)).persist()
        cached.callback(titles.unpersist)
        sample = points.by_priority(titles).toArrow()
        options = options.with_boilerplate(_texts(sample, plain_text), earlier)
        if name := step.settings.embedding_model:
            embedded = partial(_with_embeddings, name, options.dictionary)
            titles = titles.mapInArrow(embedded, _plus(titles, "embedding binary")).persist()
            cached.callback(titles.unpersist)
            sample = points.by_priority(titles).toArrow()
        model = initial_model(options, _sample(sample, options.dictionary, rows), earlier)
        distinct = step.output.write("points", _encode(step, titles, model.without_memory()))
    step.output.put(START_MODEL, model.to_bytes())
    log.info(f"{rows:,} titles, {distinct:,} distinct; {len(model.centers):,} starting centres")
    return step.save(
        VectorizeSummary(
            k=len(model.centers),
            rows=rows,
            distinct=distinct,
            warm=earlier is not None,
        )
    )


def _earlier_model(step: Step, options: TopicOptions) -> TopicModel | None:
    if (previous := step.previous(TopicModel.from_bytes)) is None:
        return None
    model: TopicModel = previous.model
    if not options.can_build_on(model):
        return None
    log.info(f"Building on {len(model.memory):,} titles up to {previous.day}")
    return replace(model, memory=model.memory.with_stable_ids(previous.stable_ids))


def _distinct_titles(step: Step, partitions: int) -> DataFrame:
    rows = step.exported([step.settings.text_column], ["title"])
    rows = rows.withColumn(
        "title", _shortened(F.coalesce(F.col("title").cast("string"), F.lit("")))
    )
    step.output.write("keys", rows.mapInArrow(_with_keys, _plus(rows, "key long")))
    return (
        step.output.read("keys")
        .select("key", "title")
        .repartition(partitions, "key")
        .groupBy("key")
        .agg(F.count("*").alias("weight"), F.min("title").alias("title"))
    )


def _shortened(title: Column) -> Column:
    """`normalization.shorten` in SQL, so that no long title leaves the task that reads it."""
    cut = F.substring(F.ltrim(title, F.lit(_WHITE_SPACE)), 1, MAX_CHARACTERS)
    return F.when(F.length(title) > MAX_CHARACTERS, cut).otherwise(title)


def _sample(titles: pa.Table, dictionary: Dictionary, rows: int) -> Sample:
    has_embeddings = "embedding" in titles.column_names
    embeddings = points.from_arrow(titles["embedding"]) if has_embeddings else None
    return Sample(_texts(titles, dictionary.clean), titles["weight"].to_numpy(), embeddings, rows)


def _encode(step: Step, titles: DataFrame, model: TopicModel) -> DataFrame:
    point = "point string" if isinstance(model.space, TermSpace) else "point binary"
    encode = partial(_with_points, step.share(model))
    return titles.mapInArrow(encode, _plus(titles.drop("embedding"), point))


def _with_keys(batches: Batches) -> Batches:
    for batch in batches:
        yield batch.append_column("key", pa.array(text_keys(_texts(batch, plain_text))))


def _with_embeddings(model_name: str, dictionary: Dictionary, batches: Batches) -> Batches:
    for batch in batches:
        embeddings = embed(model_name, _texts(batch, dictionary.clean))
        yield batch.append_column("embedding", points.to_arrow(embeddings))


def _with_points(model: Shared[TopicModel], batches: Batches) -> Batches:
    for batch in batches:
        embeddings = points.from_arrow(batch["embedding"]) if model.value.embedding_model else None
        texts = _texts(batch, model.value.dictionary.clean)
        encoded = points.to_arrow(model.value.encode(texts, embeddings))
        yield batch.select(["key", "weight", "title"]).append_column("point", encoded)


def _texts(rows: pa.RecordBatch | pa.Table, clean: Callable[[str], str]) -> list[str]:
    return [clean(title) for title in rows["title"].to_pylist()]


def _plus(frame: DataFrame, column: str) -> str:
    return ", ".join([*(f"{name} {kind}" for name, kind in frame.dtypes), column])

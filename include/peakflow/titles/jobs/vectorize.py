"""Collapse equal titles, fit the space on a sample, and segment and encode every distinct title.

Writes `distinct`, `points` and the starting model.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from peakflow.rows.arrow_rows import Batches, Shared, with_columns
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary
from peakflow.titles.algorithm.clustering.initialization import initial_model
from peakflow.titles.algorithm.clustering.sample import Sample
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.options import TopicOptions
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.distinct import repetition
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.terms import TermSpace
from peakflow.titles.jobs import points
from peakflow.titles.jobs.distinct import distinct_titles
from peakflow.titles.summaries import VectorizeSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.titles.settings import TopicSettings

START_MODEL = "start.npz"


def run(step: Step[TopicSettings]) -> VectorizeSummary:
    step.begin()
    options = TopicOptions.read(step.settings, step.user_file)
    rows, folder = step.upstream(ExportSummary).rows, step.output
    earlier, source = _earlier_model(step, options), "distinct"
    distinct = folder.write(source, distinct_titles(step, step.size_for(rows, points.COST)))
    sample = points.sample(folder, source, ["title"])
    options = options.with_boilerplate(_texts(sample, plain_text), earlier)
    if name := step.settings.embedding_model:
        titles, source = folder.scan(source), "embedded"
        embedded = partial(_with_embeddings, name, options.dictionary)
        folder.write(
            source, titles.map(embedded, with_columns(titles.schema, embedding=pa.binary()))
        )
        sample = points.sample(folder, source, ["title", "embedding"])
    texts, weights = _texts(sample, options.dictionary.clean), sample["weight"].to_numpy()
    embeddings = points.from_arrow(sample["embedding"]) if name else None
    model = initial_model(options, Sample(texts, weights, embeddings, rows), earlier)
    titles = folder.scan(source)
    point = pa.string() if isinstance(model.space, TermSpace) else pa.binary()
    encoded = partial(_with_points, step.share(model.for_encoding()))
    schema = with_columns(titles.schema, words=pa.string(), point=point)
    folder.write("points", titles.map(encoded, schema))
    folder.put(START_MODEL, model.to_bytes())
    log.info(f"{rows:,} titles, {distinct:,} distinct; {len(model.centers):,} starting centres")
    commonest, variety = repetition(texts, weights, rows)
    return step.save(
        VectorizeSummary(
            k=len(model.centers),
            rows=rows,
            distinct=distinct,
            warm=earlier is not None,
            commonest=commonest,
            variety=variety * distinct / rows,
        )
    )


def _earlier_model(step: Step, options: TopicOptions) -> TopicModel | None:
    if (previous := step.previous(TopicModel.from_bytes)) is None:
        return None
    state = previous.model.state.with_stable_ids(previous.stable_ids)
    model = replace(
        previous.model, state=state.skipping((step.request.day - previous.day).days - 1)
    )
    if not options.can_build_on(model):
        return None
    log.info(f"Building on {len(model.state):,} titles up to {previous.day}")
    return model


def _with_embeddings(model_name: str, dictionary: Dictionary, batches: Batches) -> Batches:
    for batch in batches:
        embeddings = embed(model_name, _texts(batch, dictionary.clean))
        yield batch.append_column("embedding", points.to_arrow(embeddings))


def _with_points(shared: Shared[TopicModel], batches: Batches) -> Batches:
    model = shared.value
    for batch in batches:
        embeddings = points.from_arrow(batch["embedding"]) if model.embedding_model else None
        words = segment(_texts(batch, model.dictionary.clean), model.dictionary)
        encoded = points.to_arrow(model.encode_words(words, embeddings))
        yield batch.append_column("words", pa.array(words, pa.string())).append_column(
            "point", encoded
        )


def _texts(titles: pa.RecordBatch | pa.Table, clean: Callable[[str], str]) -> list[str]:
    return [clean(title) for title in titles["title"].to_pylist()]

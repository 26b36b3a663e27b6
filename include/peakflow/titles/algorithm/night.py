"""End a night: trace its topics to the earlier ones, settle their names, and pass the state on."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import zip_longest

import numpy as np

from peakflow.clusters.lineage import Lineage, trace
from peakflow.titles.algorithm.description.names import Naming, Subject, lasting_names
from peakflow.titles.algorithm.description.topics import Topic
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, assign


def end_night(model: TopicModel, topics: Sequence[Topic]) -> tuple[TopicModel, list[Lineage]]:
    """Return the model that the next night builds on, and the topics' lineage in stable ids.

    The state numbers the topics, then the dormant centres, and then the absent topics.
    """
    rows = model.state.fair_sample()
    state, centers = model.state.take(rows), model.centers + model.dormant
    earlier, is_absent = np.array(state.topics, int), np.isin(rows, model.absent)
    points = model.space.encode(state.titles, state.embedding_matrix())
    labels = np.where(is_absent, NO_TOPIC, assign(model.space, points, centers)[0])
    lineages = _lineages(state, labels, len(centers), model.sections)
    ids = [each.continues for each in lineages]
    for old in np.unique(earlier[is_absent & (earlier != NO_TOPIC)]):
        if state.topic_ids[old] not in ids:
            labels[is_absent & (earlier == old)] = len(ids)
            ids.append(state.topic_ids[old])
    namings = _namings(model, topics, state, labels, ids)
    # Shared titles link each night to the last, and such a chain can lead to any subject. So a
    # topic that has turned keeps its id only if its signature matches a recent result's.
    ids = [None if each.has_turned else id for id, each in zip(ids, namings, strict=True)]
    names = [each.name for each in namings]
    state = replace(
        state, topics=labels.tolist(), topic_ids=ids, names=names, sections=model.sections
    )
    named = [
        replace(topic, **asdict(naming), is_section=label in model.sections.values())
        for label, (topic, naming) in enumerate(zip(topics, namings, strict=False))
    ]
    model = replace(model, topics=named, absent=[], state=state.for_tomorrow())
    return model, [replace(lineages[at], continues=ids[at]) for at in range(len(topics))]


def _lineages(
    state: TopicState, labels: np.ndarray, count: int, sections: dict[str, int]
) -> list[Lineage]:
    """Trace topics by the titles that they share, but a section by its name."""
    known = {name: state.topic_ids[label] for name, label in state.sections.items()}
    # Publishing may have given a quiet section's id to another. The one with rows then keeps it.
    by_label = sorted(sections, key=sections.__getitem__, reverse=True)
    holders = {id: sections[name] for name in by_label if (id := known.get(name))}
    pinned = {label: id for id, label in holders.items()}
    # NO_TOPIC indexes the last entry.
    ids = np.array([*(NO_TOPIC if id is None else id for id in state.topic_ids), NO_TOPIC])
    earlier = ids[state.topics]
    is_pinned = np.isin(labels, list(pinned)) | np.isin(earlier, list(pinned.values()))
    lineages = trace(np.where(is_pinned, NO_TOPIC, earlier), labels, count)
    return [Lineage(pinned[at]) if at in pinned else each for at, each in enumerate(lineages)]


def _namings(
    model: TopicModel,
    topics: Sequence[Topic],
    state: TopicState,
    labels: np.ndarray,
    ids: list[int | None],
) -> list[Naming]:
    """A section has its own name, and any other topic a lasting one."""
    known = dict(zip(state.topic_ids, state.names, strict=True)) | {None: ""}
    earlier = [known[id] for id in ids]
    titles, is_tonight = np.array(state.titles, object), np.array(state.ages) == 0
    nights = [
        Subject(titles[is_tonight & (labels == label)].tolist(), topic.terms if topic else {})
        for label, topic in zip_longest(range(len(ids)), topics)
    ]
    if any(earlier):
        weeks = [titles[labels == label].tolist() for label in range(len(ids))]
        namings = lasting_names(model.dictionary, earlier, nights, weeks)
    else:
        namings = [Naming(night.name) for night in nights]
    for name, label in model.sections.items():
        namings[label] = Naming(name)
    return namings

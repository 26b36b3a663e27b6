"""End a night: describe its topics, trace them to the earlier ones, and pass the state on."""

from dataclasses import replace

import numpy as np

from peakflow.clusters.lineage import Lineage, trace
from peakflow.titles.algorithm.description.names import subject_of
from peakflow.titles.algorithm.description.topics import TopicSample, describe
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, assign


def end_night(model: TopicModel, samples: list[TopicSample]) -> tuple[TopicModel, list[Lineage]]:
    """Return the model that the next night builds on, and the topics' lineage in stable ids.

    The state numbers the topics, and then the quiet ones: first those that have a centre tonight,
    and then those whose titles were set aside.
    """
    rows = model.state.fair_sample()
    state, centers = model.state.take(rows), model.centers + model.quiet
    earlier, is_set_aside = np.array(state.topics, int), np.isin(rows, model.set_aside)
    points = model.space.encode(state.titles, state.embedding_matrix())
    labels = np.where(is_set_aside, NO_TOPIC, assign(model.space, points, centers)[0])
    lineages = _lineages(state, labels, len(centers), model.sections)
    ids = [each.continues for each in lineages]
    for old in np.unique(earlier[is_set_aside & (earlier != NO_TOPIC)]):
        if state.topic_ids[old] not in ids:
            labels[is_set_aside & (earlier == old)] = len(ids)
            ids.append(state.topic_ids[old])
    topics, words = describe(model.space, model.dictionary, samples)
    known = {id: at for at, id in enumerate(state.topic_ids) if id is not None}
    # A quiet topic's name is dropped with its last remembered title, since the name may come from
    # titles that have been deleted from the source.
    has_titles = np.isin(np.arange(len(ids)), labels)
    names = [
        state.names[known[id]] if id in known and has_titles[at] else ""
        for at, id in enumerate(ids)
    ]
    subjects = [state.subjects[known[id]] if id in known else [] for id in ids]
    for name, label in model.sections.items():
        names[label] = name
    for at, topic in enumerate(topics):
        if at in model.sections.values():
            topics[at] = replace(topic, name=names[at], is_section=True, miscellaneous=False)
            continue
        # A topic can drift to any subject, night by night, while always sharing titles with the
        # night before. So it is also compared with the subject that it had when it got its id.
        if has_left := not topic.miscellaneous and words[at].has_left(subjects[at]):
            ids[at], subjects[at] = None, []
        names[at], subjects[at] = (
            words[at].name(names[at]),
            subjects[at] or subject_of(topic.keywords),
        )
        topics[at] = replace(topic, name=names[at], has_new_subject=has_left)
    state = replace(state, topics=labels.tolist(), topic_ids=ids, sections=model.sections)
    state = replace(state, names=names, subjects=subjects).for_tomorrow()
    model = replace(model, topics=topics, set_aside=[], state=state)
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

"""The fitted model, which encodes titles and is saved as JSON and arrays in one `.npz` file."""

import io
import json
import zipfile
import zlib
from collections import ChainMap
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from peakflow.clusters.ids import IdRegistry, KnownClusters
from peakflow.errors import InputError
from peakflow.titles.algorithm.description.names import name_of, subject_of, words_of
from peakflow.titles.algorithm.description.topics import Topic
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.sections import SectionClassifier, SectionSpace
from peakflow.titles.algorithm.vectors.semantic import MultilingualSpace, SemanticSpace
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.space import (
    ISOLATION_COSINE,
    NO_TOPIC,
    Centers,
    SimilaritySpace,
    assign,
)
from peakflow.titles.algorithm.vectors.terms import TermSpace

FORMAT_VERSION = 4
# The titles that are encoded or tallied at once. More would save calls and cost memory.
BATCH_TITLES = 10_000
# An older format may lack these fields, which then take their defaults.
_LATER_FIELDS = ("quiet", "anchors", "set_aside", "sections", "least_size")
_STORY = "story_"  # starts the names of the stories' arrays


@dataclass(frozen=True)
class TopicModel:
    dictionary: Dictionary
    space: SimilaritySpace
    embedding_model: str | None
    centers: Centers
    topics: list[Topic] = field(default_factory=list)
    # The centres with too few titles tonight. A title that is nearest to one has no topic.
    quiet: Centers = field(default_factory=list)
    # While the loop runs: the summed points of each centre's remembered titles.
    anchors: list[list[int]] = field(default_factory=list)
    # While the loop runs: the state's rows that took no part, as their topic is quiet.
    set_aside: list[int] = field(default_factory=list)
    # Each one's index in `centers + quiet`.
    sections: dict[str, int] = field(default_factory=dict)
    least_size: int = 1  # the fewest rows that make a topic
    state: TopicState = field(default_factory=TopicState)
    registry: IdRegistry = field(default_factory=IdRegistry)  # the topics' stable ids

    def encode(self, texts: list[str]) -> np.ndarray:
        """Encode cleaned titles as points."""
        embeddings = embed(self.embedding_model, texts) if self.embedding_model else None
        return self.encode_words(segment(texts, self.dictionary), embeddings)

    def encode_words(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        """Encode segmented titles as points."""
        return in_batches(self.space.encode, titles, embeddings)

    def place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's topic, or NO_TOPIC, and its similarity to that topic's centre."""
        labels, similarities = assign(self.space, points, self.centers + self.quiet)
        placed = labels < len(self.centers)
        return np.where(placed, labels, NO_TOPIC), similarities * placed

    def with_centers(self, centers: Centers, sizes: np.ndarray) -> "TopicModel":
        """Return the model with its final centres.

        A centre with too few rows becomes quiet if it is a section, has remembered titles, or is
        far from every topic. Otherwise it is dropped, and its titles join their nearest topic. A
        section needs only one row.
        """
        is_section = np.isin(np.arange(len(centers)), list(self.sections.values()))
        least = np.where(is_section, 1, min(self.least_size, max(sizes.max(initial=0), 1)))
        topics = np.flatnonzero(sizes >= least).tolist()
        live = [centers[at] for at in topics]
        quiet = [
            at
            for at in np.flatnonzero(sizes < least).tolist()
            if is_section[at]
            or (self.anchors and any(self.anchors[at]))
            or (
                sizes[at]
                and assign(self.space, np.array([centers[at]]), live)[1] < ISOLATION_COSINE
            )
        ]
        return replace(
            self,
            centers=live,
            quiet=[centers[at] for at in quiet],
            anchors=[],
            sections={name: (topics + quiet).index(at) for name, at in self.sections.items()},
        )

    def for_encoding(self) -> "TopicModel":
        """Return a smaller model with only what a task needs to encode titles."""
        return TopicModel(self.dictionary, self.space, self.embedding_model, [])

    def for_placing(self) -> "TopicModel":
        """Return a smaller model with only what a task needs to give points their topics."""
        space = self.space.without_features()
        return TopicModel(Dictionary(), space, None, self.centers, quiet=self.quiet)

    def with_ids(self, registry: IdRegistry) -> "TopicModel":
        """Return the model with its topics' stable ids, which are the registry's newest."""
        state = self.state.with_stable_ids(dict(enumerate(registry.ids)))
        return replace(self, state=state, registry=registry)

    def to_bytes(self) -> bytes:
        header = {
            "version": FORMAT_VERSION,
            "similarity": "terms" if isinstance(self.space, TermSpace) else "semantic",
            "dictionary": asdict(self.dictionary)
            | {"boilerplate": sorted(self.dictionary.boilerplate)},
            "embedding_model": self.embedding_model,
            "centers": self.centers,
            "topics": [asdict(topic) for topic in self.topics],
            **{name: getattr(self, name) for name in _LATER_FIELDS},
            "state": vars(self.state) | {"embeddings": [], "stories": None},
            "registry": asdict(self.registry),
        }
        arrays: dict[str, Any] = _arrays_of(self.space) | {
            "header": np.frombuffer(json.dumps(header).encode(), "u1")
        }
        arrays |= {_STORY + name: each for name, each in self.state.stories.to_arrays().items()}
        if self.state.embeddings:
            arrays["remembered_embeddings"] = self.state.embedding_matrix()
        file = io.BytesIO()
        np.savez(file, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "TopicModel":
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            version = header["version"]
        except (KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                "This is not a topic model, or it is damaged. "
                "Give a file written by title_topics or TitleTopics.save."
            ) from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"The topic model has format {version}, and this peakflow reads formats "
                f"up to {FORMAT_VERSION}. Fit it again, or use the peakflow that wrote it."
            )
        embeddings = [row.tobytes() for row in arrays.pop("remembered_embeddings", ())]
        story_arrays = _take(_STORY, arrays)
        if version < 3:
            _upgrade(header)
            labelled = header["state"].get("titles", ()), header["state"].get("stories", ())
            stories = Stories.of_labelled(*labelled)
        elif version == 3:
            stories = Stories.from_format_3(story_arrays, header["state"]["titles"])
        else:
            stories = Stories.from_arrays(story_arrays)
        if version < 4:
            header["quiet"] = header.pop("dormant", [])
            header["state"]["subjects"] = [
                subject_of(words_of(n)) for n in header["state"]["names"]
            ]
            for topic in header["topics"]:
                topic["has_new_subject"] = topic.pop("has_turned", False)
        lists = header["dictionary"]
        synonyms = tuple((source, target) for source, target in lists["synonyms"])
        return cls(
            Dictionary(
                tuple(lists["words"]),
                tuple(lists["stop_words"]),
                synonyms,
                frozenset(lists.get("boilerplate", ())),
                lists.get("cleans", False),
            ),
            _space_of(header["similarity"], arrays),
            header["embedding_model"],
            header["centers"],
            [Topic(**topic) for topic in header["topics"]],
            **{name: header[name] for name in _LATER_FIELDS if name in header},
            state=TopicState(**header["state"] | {"embeddings": embeddings, "stories": stories}),
            registry=IdRegistry.from_dict(header["registry"]),
        )


def in_batches(
    function: Callable[[list[str], np.ndarray | None], np.ndarray],
    titles: list[str],
    embeddings: np.ndarray | None,
) -> np.ndarray:
    """Apply a function to each batch of titles and their embeddings, and join the results."""
    batches = (slice(at, at + BATCH_TITLES) for at in range(0, len(titles) or 1, BATCH_TITLES))
    return np.concatenate(
        [function(titles[at], None if embeddings is None else embeddings[at]) for at in batches]
    )


def _arrays_of(space: Any) -> dict[str, Any]:
    if isinstance(space, SectionSpace):
        own = vars(space.classifier) | _prefixed("space", vars(space.classifier.space))
        del own["space"]
        return _arrays_of(space.others) | _prefixed("sections", own)
    if not isinstance(space, MultilingualSpace):
        return vars(space)
    parts = (_prefixed(script, vars(own)) for script, own in space.spaces.items())
    return {"scripts": list(space.spaces), **ChainMap(*parts)}


def _space_of(similarity: str, arrays: dict[str, np.ndarray]) -> Any:
    if similarity == "terms":
        return TermSpace(float(arrays["density_threshold"]))
    if own := _take("sections.", arrays):
        classifier = SectionClassifier(SemanticSpace(**_take("space.", own)), **own)
        return SectionSpace(classifier, _space_of(similarity, arrays))
    if "scripts" not in arrays:
        return SemanticSpace(**arrays)
    scripts = arrays["scripts"].tolist()
    return MultilingualSpace({each: SemanticSpace(**_take(f"{each}.", arrays)) for each in scripts})


def _prefixed(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _take(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Remove the arrays whose names have this prefix, and return them without it."""
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in names}


def _upgrade(header: dict[str, Any]) -> None:
    """Bring an older header to this format. Format 2 calls its state `memory`, and 1 has none."""
    state, topics = header.pop("memory", {}), header["topics"]
    ids, terms = state.get("topic_ids", []), [topic["terms"] for topic in topics]
    for topic in topics:
        topic["name"] = name_of(topic["terms"])
    state["names"] = [topics[at]["name"] if at < len(topics) else "" for at in range(len(ids))]
    next_id = max([state.pop("next_topic_id", 1), *(id + 1 for id in ids if id)])
    own = ids[: len(terms)]
    nights = [KnownClusters(own, terms)] if own and all(own) else []
    header.update(state=state, registry=asdict(IdRegistry(nights, next_id)))

"""The fitted model, which encodes titles and is saved as JSON and arrays in one `.npz` file."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from peakflow.clusters.ids import IdRegistry, KnownClusters
from peakflow.clusters.lineage import Lineage, trace
from peakflow.errors import InputError
from peakflow.titles.algorithm.clustering.seeding import ISOLATION_COSINE
from peakflow.titles.algorithm.description.topics import Topic
from peakflow.titles.algorithm.memory import Memory
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, Centers, SimilaritySpace, assign
from peakflow.titles.algorithm.vectors.terms import TermSpace

FORMAT_VERSION = 3
# The titles that are encoded or tallied at once. More would save calls and cost memory.
BATCH_TITLES = 10_000


@dataclass(frozen=True)
class TopicModel:
    dictionary: Dictionary
    space: SimilaritySpace
    embedding_model: str | None
    centers: Centers
    topics: list[Topic] = field(default_factory=list)
    # The centres with too few titles tonight. What is nearest to one of them has no topic.
    dormant: Centers = field(default_factory=list)
    # While the loop runs: the summed points of each centre's remembered titles.
    anchors: list[list[int]] = field(default_factory=list)
    least_size: int = 1  # the rows that make a topic
    memory: Memory = field(default_factory=Memory)
    registry: IdRegistry = field(default_factory=IdRegistry)  # the topics' stable ids

    def encode(self, texts: list[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        """Encode cleaned titles as points. Pass their embeddings if they are at hand."""
        if self.embedding_model and embeddings is None:
            embeddings = embed(self.embedding_model, texts)
        batches = [slice(at, at + BATCH_TITLES) for at in range(0, len(texts) or 1, BATCH_TITLES)]
        return np.concatenate(
            [
                self.space.encode(
                    segment(texts[batch], self.dictionary),
                    None if embeddings is None else embeddings[batch],
                )
                for batch in batches
            ]
        )

    def place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's topic, or NO_TOPIC, and its similarity to that topic's centre."""
        labels, similarities = assign(self.space, points, self.centers + self.dormant)
        placed = labels < len(self.centers)
        return np.where(placed, labels, NO_TOPIC), similarities * placed

    def with_centers(self, centers: Centers, sizes: np.ndarray) -> "TopicModel":
        """Return the model with its final centres.

        One with too few rows is dormant if it has a past, or is far from every topic. Otherwise it
        goes, and its titles join their nearest topic.
        """
        is_topic = sizes >= min(self.least_size, max(sizes.max(initial=0), 1))
        live = [centers[at] for at in np.flatnonzero(is_topic)]
        dormant = [
            centers[at]
            for at in np.flatnonzero(~is_topic)
            if (self.anchors and any(self.anchors[at]))
            or (
                sizes[at]
                and assign(self.space, np.array([centers[at]]), live)[1] < ISOLATION_COSINE
            )
        ]
        return replace(self, centers=live, dormant=dormant, anchors=[])

    def without_memory(self) -> "TopicModel":
        """Return all that it takes to place titles."""
        return replace(self, memory=Memory())

    def remembering(self) -> tuple["TopicModel", list[Lineage]]:
        """Return the model that the next night builds on, and the topics' lineage in stable ids."""
        memory, centers = self.memory, self.centers + self.dormant
        points = self.space.encode(memory.titles, memory.embedding_matrix())
        labels, _ = assign(self.space, points, centers)
        # NO_TOPIC indexes the last entry.
        ids = np.array([*(NO_TOPIC if id is None else id for id in memory.topic_ids), NO_TOPIC])
        lineages = trace(ids[memory.topics], labels, len(centers))
        memory = replace(
            memory, topics=labels.tolist(), topic_ids=[each.continues for each in lineages]
        )
        return replace(self, memory=memory.for_tomorrow()), lineages[: len(self.centers)]

    def to_bytes(self) -> bytes:
        header = {
            "version": FORMAT_VERSION,
            "similarity": "terms" if isinstance(self.space, TermSpace) else "semantic",
            "dictionary": asdict(self.dictionary)
            | {"boilerplate": sorted(self.dictionary.boilerplate)},
            "embedding_model": self.embedding_model,
            "centers": self.centers,
            "topics": [asdict(topic) for topic in self.topics],
            "dormant": self.dormant,
            "anchors": self.anchors,
            "least_size": self.least_size,
            "memory": vars(replace(self.memory, embeddings=[])),
            "registry": asdict(self.registry),
        }
        arrays = {"header": np.frombuffer(json.dumps(header).encode(), "u1"), **vars(self.space)}
        if self.memory.embeddings:
            arrays["remembered_embeddings"] = self.memory.embedding_matrix()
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
        if version < 3:
            _add_registry(header)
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
            TermSpace(float(arrays["density_threshold"]))
            if header["similarity"] == "terms"
            else SemanticSpace(**arrays),
            header["embedding_model"],
            header["centers"],
            [Topic(**topic) for topic in header["topics"]],
            header.get("dormant", []),
            header.get("anchors", []),
            header.get("least_size", 1),
            Memory(**header.get("memory", {}) | {"embeddings": embeddings}),
            IdRegistry.from_dict(header["registry"]),
        )


def _add_registry(header: dict[str, Any]) -> None:
    """Format 2 has only the last night's ids, in its memory, and format 1 has none."""
    memory = header.get("memory", {})
    ids, terms = memory.get("topic_ids", []), [topic["terms"] for topic in header["topics"]]
    next_id = max([memory.pop("next_topic_id", 1), *(id + 1 for id in ids if id)])
    own = ids[: len(terms)]
    nights = [KnownClusters(own, terms)] if own and all(own) else []
    header["registry"] = asdict(IdRegistry(nights, next_id))

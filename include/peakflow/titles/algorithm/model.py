"""The fitted model, which encodes titles and is saved as JSON and arrays in one `.npz` file."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, replace
from itertools import compress

import numpy as np

from peakflow.errors import InputError
from peakflow.titles.algorithm.description.topics import Topic
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.space import Centers, SimilaritySpace
from peakflow.titles.algorithm.vectors.terms import TermSpace

FORMAT_VERSION = 1
# The titles that are encoded or tallied at once. More would save calls and cost memory.
BATCH_TITLES = 10_000


@dataclass(frozen=True)
class TopicModel:
    dictionary: Dictionary
    space: SimilaritySpace
    embedding_model: str | None
    centers: Centers
    topics: list[Topic] = field(default_factory=list)

    def encode(self, texts: list[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        """Encode normalised titles as points. Pass their embeddings if they are at hand."""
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

    def with_centers(self, centers: Centers, sizes: np.ndarray) -> "TopicModel":
        """Return the model with its final centres, without those that attract no title."""
        return replace(self, centers=list(compress(centers, sizes)))

    def to_bytes(self) -> bytes:
        header = {
            "version": FORMAT_VERSION,
            "similarity": "terms" if isinstance(self.space, TermSpace) else "semantic",
            "dictionary": asdict(self.dictionary),
            "embedding_model": self.embedding_model,
            "centers": self.centers,
            "topics": [asdict(topic) for topic in self.topics],
        }
        file = io.BytesIO()
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), "u1"), **vars(self.space))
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
        if version != FORMAT_VERSION:
            raise InputError(
                f"The topic model has format {version}, and this peakflow reads format "
                f"{FORMAT_VERSION}. Fit it again, or use the peakflow that wrote it."
            )
        lists = header["dictionary"]
        synonyms = tuple((source, target) for source, target in lists["synonyms"])
        return cls(
            Dictionary(tuple(lists["words"]), tuple(lists["stop_words"]), synonyms),
            TermSpace(float(arrays["density_threshold"]))
            if header["similarity"] == "terms"
            else SemanticSpace(**arrays),
            header["embedding_model"],
            header["centers"],
            [Topic(**topic) for topic in header["topics"]],
        )

"""The settings of the title topics."""

from typing import Annotated, Literal

from peakflow.settings import (
    ClusterCountSettings,
    IgnoreCase,
    InputFolderSettings,
    OutputFolderSettings,
    ResultSettings,
    SourceSettings,
    WarmStartSettings,
    setting,
    with_default,
)

_WORD_FILES = ("initial_centers", "synonyms", "stop_words", "user_dictionary")
FILE_SETTINGS = ("sections", *_WORD_FILES)
# If one of these settings changes, the run starts afresh, since the earlier state would mislead.
FRESH_START_SETTINGS = (
    "text_column",
    "k",
    "similarity",
    "density_threshold",
    "embedding_model",
    *_WORD_FILES,
)

_FILE = "A UTF-8 file on the storage root"


class TopicSettings(ClusterCountSettings):
    text_column: str = setting("title", "Text column", "The column that holds the titles.")
    similarity: Annotated[Literal["semantic", "terms"], IgnoreCase] = setting(
        "semantic",
        "Similarity",
        "`semantic` finds topics. `terms` compares shared words, and suits grouping near-copies.",
        "Clustering",
    )
    max_iterations: int = setting(
        50,
        "Most rounds",
        "The loop stops here if the centres still move.",
        "Clustering",
        ge=1,
        le=1000,
    )
    density_threshold: float = setting(
        0.75,
        "Density threshold",
        "Where **Similarity** is `terms`: how similar two titles must be to be neighbours.",
        "Clustering",
        ge=0,
        le=1,
    )
    sections: str | None = setting(
        None,
        "Sections",
        "A CSV file on the storage root, with the columns `section` and `example`: a few titles or "
        "words for each section. Each becomes a topic with that name.",
        "Clustering",
    )
    initial_centers: str | None = setting(
        None, "Starting centres", f"{_FILE}, one title a line.", "Clustering"
    )
    synonyms: str | None = setting(
        None, "Synonyms", f"{_FILE}, one `a→b` or `a->b` a line.", "Language"
    )
    stop_words: str | None = setting(
        None,
        "Stop words",
        f"{_FILE}, one word a line, ignored besides the built-in Chinese and English ones.",
        "Language",
    )
    user_dictionary: str | None = setting(
        None, "User dictionary", f"{_FILE}, one word a line, kept whole.", "Language"
    )
    embedding_model: str | None = setting(
        None,
        "Embedding model",
        "A sentence-embedding model's name or folder. Needs the `embeddings` extra.",
        "Language",
    )


# The form lists the settings of the last base class first.
class TitleTopicsSettings(ResultSettings, WarmStartSettings, TopicSettings, SourceSettings):
    table: str = with_default(SourceSettings, "table", "titles")
    output: str = with_default(ResultSettings, "output", "title")


class DensityKMeansSettings(TopicSettings, OutputFolderSettings, InputFolderSettings):
    output_path: str = with_default(OutputFolderSettings, "output_path", "steps/topics")

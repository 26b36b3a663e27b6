"""Every setting, declared once.

The trigger form, `key=value` arguments, validation and the reference page all come from here.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any, Literal

from peakflow.errors import InputError, choices

MAX_K = 1000
MAX_FEATURES = 100

Kind = Literal["text", "date", "integer", "number", "boolean", "list"]
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTED = {
    "date": "a date such as 2026-01-31",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


@dataclass(frozen=True)
class Setting:
    """What a setting means and which values it takes."""

    default: Any
    kind: Kind
    title: str
    description: str
    section: str
    options: tuple[str, ...] = ()
    least: float | None = None
    most: float | None = None

    def parse(self, name: str, value: Any) -> Any:
        """Check a value from a form, a JSON conf or a command line. Blank gives None."""
        if value is None or value == [] or not str(value).strip():
            return None
        try:
            parsed = self._convert(value)
        except (ValueError, KeyError):
            raise InputError(f"{name} must be {_EXPECTED[self.kind]}, not {value!r}.") from None
        if self.options and parsed not in self.options:
            raise InputError(f"{name} cannot be {value!r}. Choose from: {choices(self.options)}.")
        if self.least is not None and parsed < self.least:
            raise InputError(f"{name} must be at least {self.least:g}, not {value}.")
        if self.most is not None and parsed > self.most:
            raise InputError(f"{name} must be at most {self.most:g}, not {value}.")
        return parsed

    def _convert(self, value: Any) -> Any:
        text = str(value).strip()
        match self.kind:
            case "list":
                items = value if isinstance(value, list | tuple) else re.split(r"[,，\n]", text)
                return tuple(filter(None, (str(item).strip() for item in items))) or None
            case "date":
                return date.fromisoformat(text).isoformat()
            case "integer":
                return int(text)
            case "number" if not math.isfinite(float(text)):
                raise ValueError(text)
            case "number":
                return float(text)
            case "boolean":
                return _BOOLEANS[text.lower()]
        return text.lower() if self.options else text


def _setting(default: Any, kind: Kind, section: str, title: str, help: str, **limits: Any) -> Any:
    declared = Setting(default, kind, title, help, section, **limits)
    return field(default=default, metadata={"setting": declared})


_PATH = "A URI, an absolute path, or a path under the storage root."
_FILE = "A UTF-8 file on the storage root"


@dataclass(frozen=True)
class Settings:
    """The checked settings of one run."""

    # fmt: off
    input_path: str = _setting(
        "steps/rows", "text", "Files", "Input folder", f"The previous step's output. {_PATH}")
    output_path: str = _setting(
        "steps/rows", "text", "Files", "Output folder", f"Where this step writes. {_PATH}")
    wait_minutes: int = _setting(
        0, "integer", "Files", "Wait for input, in minutes",
        "How long to wait for the previous step to finish its output.", least=0, most=1440)

    table: str = _setting(
        "users", "text", "Source", "Table",
        "The table or view to read, as `name` or `schema.name`. To filter rows, name a view.")
    id_column: str = _setting(
        "id", "text", "Source", "Id column", "The unique key: integers, text, UUIDs or bytes.")
    day: str | None = _setting(
        None, "date", "Source", "Day",
        "The day that the result is filed under. Empty: the day of a scheduled or backfilled "
        "run, else today.")
    date_column: str | None = _setting(
        None, "text", "Source", "Date column",
        "Read only rows dated up to the end of the day. Needed for days before yesterday.")
    window_days: int | None = _setting(
        None, "integer", "Source", "Window, in days",
        "With a date column, read only this many days, ending with the day.", least=1, most=36500)

    k: int | None = _setting(
        None, "integer", "Clustering", "Number of clusters", "Empty: chosen from the data.",
        least=1, most=MAX_K)

    feature_columns: tuple[str, ...] = _setting(
        ("reputation", "up_votes", "down_votes", "views"), "list", "Clustering",
        "Feature columns", f"The numeric columns that describe a user, {MAX_FEATURES} at most.")
    scale: str = _setting(
        "log", "text", "Clustering", "Scale",
        "`log` suits counts, `standard` suits columns in different units, `none` keeps the "
        "values.", options=("log", "standard", "none"))
    centers: tuple[str, ...] | None = _setting(
        None, "list", "Clustering", "Centres",
        "Ids of the rows to use as centres, read off the decision graph. Empty: found by density.")
    threshold: float | None = _setting(
        None, "number", "Clustering", "First threshold",
        "The distance that the first round reaches, in scaled units. Empty: from the data.",
        least=1e-300)
    max_threshold: float | None = _setting(
        None, "number", "Clustering", "Largest threshold",
        "A row farther than this from every group is an outlier. Empty: from the data.", least=0)
    recommendations: int = _setting(
        10, "integer", "Recommendations", "Friends per user",
        "How many members of their group each user is offered.", least=0, most=100)
    friends_table: str | None = _setting(
        None, "text", "Recommendations", "Existing friends",
        "A table of pairs of users who are never recommended to each other.")
    friend_columns: tuple[str, ...] | None = _setting(
        None, "list", "Recommendations", "Columns of the pairs",
        "The two columns of `friends_table` that hold users. Empty: told from its keys and names.")
    friends_date_column: str | None = _setting(
        None, "text", "Recommendations", "Date column of the pairs",
        "Read only the pairs of `friends_table` that are dated up to the end of the day.")

    text_column: str = _setting(
        "title", "text", "Clustering", "Text column", "The column that holds the titles.")
    similarity: str = _setting(
        "semantic", "text", "Clustering", "Similarity",
        "`semantic` finds topics. `terms` compares shared words, and suits grouping near-copies.",
        options=("semantic", "terms"))
    max_iterations: int = _setting(
        50, "integer", "Clustering", "Most rounds",
        "The loop stops here if the centres still move.", least=1, most=1000)
    density_threshold: float = _setting(
        0.75, "number", "Clustering", "Density threshold",
        "For `terms`: the similarity at which two titles are neighbours.", least=0, most=1)
    initial_centers: str | None = _setting(
        None, "text", "Clustering", "Starting centres", f"{_FILE}, one title a line.")
    synonyms: str | None = _setting(
        None, "text", "Language", "Synonyms", f"{_FILE}, one `a→b` or `a->b` a line.")
    stop_words: str | None = _setting(
        None, "text", "Language", "Stop words",
        f"{_FILE}, one word a line, ignored besides the built-in Chinese and English ones.")
    user_dictionary: str | None = _setting(
        None, "text", "Language", "User dictionary", f"{_FILE}, one word a line, kept whole.")
    embedding_model: str | None = _setting(
        None, "text", "Language", "Embedding model",
        "A sentence-embedding model's name or folder. Needs the `embeddings` extra.")

    output: str = _setting(
        "friend", "text", "Result", "Output",
        "The prefix of the result views. It belongs to the table that first published to it.")
    publish: bool = _setting(
        True, "boolean", "Result", "Publish", "Off: compute and report, and publish nothing.")
    min_volume: float = _setting(
        0.5, "number", "Gates", "Least volume",
        "Publish only with at least this share of the last result's rows. 0 opens the gate.",
        least=0, most=1)
    max_unclustered: float = _setting(
        0.5, "number", "Gates", "Most without a cluster",
        "Publish only if at most this share of rows has no cluster. 1 opens the gate.",
        least=0, most=1)
    max_cluster_share: float = _setting(
        0.95, "number", "Gates", "Largest cluster",
        "Publish only if none of several clusters holds more than this share. 1 opens the gate.",
        least=0, most=1)
    # fmt: on

    def __post_init__(self) -> None:
        if self.window_days and not self.date_column:
            raise InputError("window_days needs date_column, to tell which day a row belongs to.")
        if (self.friend_columns or self.friends_date_column) and not self.friends_table:
            raise InputError("friend_columns and friends_date_column need friends_table.")
        if len(self.feature_columns) > MAX_FEATURES:
            raise InputError(
                f"feature_columns names {len(self.feature_columns)} columns; "
                f"the limit is {MAX_FEATURES}."
            )
        if self.centers and self.k and self.k != len(self.centers):
            raise InputError(
                f"k is {self.k}, but centers names {len(self.centers)} rows. Leave k empty."
            )
        if self.threshold and self.threshold > _or_infinity(self.max_threshold):
            raise InputError(
                f"threshold ({self.threshold:g}) is above max_threshold ({self.max_threshold:g})."
            )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Settings":
        """Check the values. A blank or missing one gets its default."""
        return cls(**parse_values(values, list(DECLARED)))


DECLARED: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Settings)}


def parse_values(values: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Check values against the settings in `names`, leaving out blanks that need a value."""
    for name in values:
        if name not in names:
            raise InputError(f"Unknown Param {name!r}. Choose from: {choices(names)}.")
    parsed = {name: DECLARED[name].parse(name, value) for name, value in values.items()}
    return {n: v for n, v in parsed.items() if v is not None or DECLARED[n].default is None}


def _or_infinity(limit: float | None) -> float:
    return math.inf if limit is None else limit


SOURCE = ("table", "id_column", "day", "date_column", "window_days")
CENTERS = ("feature_columns", "scale", "k", "centers")
THRESHOLDS = ("threshold", "max_threshold")
RECOMMENDATIONS = ("recommendations", "friends_table", "friend_columns", "friends_date_column")
DICTIONARIES = ("initial_centers", "synonyms", "stop_words", "user_dictionary")
TOPICS = (
    *("text_column", "k", "similarity", "max_iterations", "density_threshold"),
    *DICTIONARIES,
    "embedding_model",
)
RESULT = ("output", "publish", "min_volume", "max_unclustered", "max_cluster_share")
PATHS = ("input_path", "output_path", "wait_minutes")

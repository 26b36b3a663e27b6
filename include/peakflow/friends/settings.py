"""The settings of the friend groups."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from peakflow.core.limits import MAX_FEATURES, MAX_K
from peakflow.core.names import fold, match
from peakflow.errors import InputError, choices
from peakflow.friends.recommendation_settings import RecommendationSettings
from peakflow.friends.summaries import BROKEN_SHARE
from peakflow.settings import (
    ClusterCountSettings,
    IgnoreCase,
    InputFolderSettings,
    Names,
    OutputFolderSettings,
    ResultSettings,
    Settings,
    SourceSettings,
    WarmStartSettings,
    setting,
    with_default,
)

KINDS = ("amount", "rate", "measure", "flag", "category", "date", "tags", "longitude")
# If one of these settings changes, the run starts afresh and does not keep last night's groups.
FRESH_START_SETTINGS = (
    "feature_columns",
    "scale",
    "column_kinds",
    "column_weights",
    "missing_values",
    "k",
    "centers",
)
_OVERRIDE = re.compile(r"(.+?)\s*[:=]\s*([^:=]+)")
# Far beyond this ratio, the lighter columns would be lost in rounding.
_MOST_WEIGHT = 1000


class CenterSettings(ClusterCountSettings):
    feature_columns: Names = setting(
        ("reputation", "up_votes", "down_votes", "views"),
        "Feature columns",
        f"The columns that describe a user, {MAX_FEATURES} at most. `*`: all usable columns.",
    )
    scale: Annotated[Literal["auto", "log", "standard", "none"], IgnoreCase] = setting(
        "auto",
        "Scale",
        "`auto` treats each column by its kind. For numbers only: `log` suits counts, `standard` "
        "suits columns in different units, `none` keeps the values.",
        "Clustering",
    )
    column_kinds: Names | None = setting(
        None,
        "Kinds of columns",
        f"Such as `region:category`, in place of what **Scale** `auto` finds. "
        f"The kinds: {', '.join(KINDS)}; or levels in order, as `tier:bronze<silver<gold`.",
        "Clustering",
    )
    column_weights: Names | None = setting(
        None,
        "Weights of columns",
        "Such as `spend:2`, to make a column count more or less than the others, which have 1.",
        "Clustering",
    )
    missing_values: Names | None = setting(
        None,
        "Missing values",
        'Values that mean "unknown", such as `pdays:999`. Repeat a column for more codes.',
        "Clustering",
    )
    centers: Names | None = setting(
        None,
        "Centres",
        "Ids of the rows to use as centres, read off the decision graph. Empty: found by density.",
        "Clustering",
    )

    @property
    def takes_all_columns(self) -> bool:
        return self.feature_columns == ("*",)

    def shaping(self) -> dict[str, Any]:
        """Return the settings that a model keeps, as `DensityPeaks` takes them."""
        names = {"k", "scale", "column_kinds", "column_weights", "missing_values"}
        return self.model_dump(mode="json", include=names)

    def overrides(self, columns: Sequence[str]) -> tuple[dict[str, str], dict[str, float]]:
        """Return the kinds and the weights that the user has set, by their names in `columns`."""

        def column(name: str) -> str:
            return match(name, columns, "column", "the features")

        kinds = {column(name): kind for name, kind in self._kinds()}
        return kinds, {column(name): weight for name, weight in self._weights()}

    def missing_codes(self, columns: Sequence[str]) -> dict[str, list[str]]:
        """Return the values that the user has declared missing, by their names among `columns`."""
        codes: dict[str, list[str]] = {}
        for name, code in _pairs("missing_values", self.missing_values, "pdays:999"):
            codes.setdefault(match(name, columns, "column", "the features"), []).append(code)
        return codes

    def _kinds(self) -> Iterator[tuple[str, str]]:
        for name, kind in _pairs("column_kinds", self.column_kinds, "region:category"):
            if kind.lower() not in KINDS and "<" not in kind:
                raise InputError(
                    f"column_kinds has no kind {kind!r}. Choose from: {choices(KINDS)}, "
                    "or list levels in order, as low<high."
                )
            yield name, kind.lower()

    def _weights(self) -> Iterator[tuple[str, float]]:
        for name, text in _pairs("column_weights", self.column_weights, "spend:2"):
            try:
                weight = float(text)
            except ValueError:
                weight = math.nan
            if not 0 <= weight <= _MOST_WEIGHT:
                raise InputError(f"A weight must be from 0 to {_MOST_WEIGHT}, not {text!r}.")
            yield name, weight

    def check(self) -> None:
        super().check()
        list(_pairs("missing_values", self.missing_values, "pdays:999"))
        if [*self._kinds(), *self._weights()] and self.scale != "auto":
            raise InputError("column_kinds and column_weights need scale=auto.")
        if len(self.feature_columns) > MAX_FEATURES:
            raise InputError(
                f"feature_columns names {len(self.feature_columns)} columns; "
                f"the limit is {MAX_FEATURES}."
            )
        if len(self.centers or ()) > MAX_K:
            raise InputError(
                f"centers names {len(self.centers or ()):,} rows; the limit is {MAX_K:,}."
            )
        if self.centers and self.k and self.k != len(self.centers):
            raise InputError(
                f"k is {self.k}, but centers names {len(self.centers)} rows. Leave k empty."
            )


def _pairs(name: str, items: Sequence[str] | None, example: str) -> Iterator[tuple[str, str]]:
    for item in items or ():
        if not (pair := _OVERRIDE.fullmatch(item)):
            raise InputError(f"{name} takes entries such as {example}, not {item!r}.")
        yield pair[1], pair[2]


class ThresholdSettings(Settings):
    threshold: float | None = setting(
        None,
        "First threshold",
        "The distance that the first round reaches, in scaled units. Empty: from the data.",
        "Clustering",
        gt=0,
    )
    max_threshold: float | None = setting(
        None,
        "Largest threshold",
        "A row farther than this from every group is an outlier. Empty: from the data.",
        "Clustering",
        ge=0,
    )

    def check(self) -> None:
        super().check()
        first, largest = self.threshold, self.max_threshold
        if first is not None and largest is not None and first > largest:
            raise InputError(f"threshold ({first:g}) is above max_threshold ({largest:g}).")


class GroupSettings(ThresholdSettings, CenterSettings):
    """Holds all the settings that affect the groups."""


# The form lists the settings of the last base class first.
class FriendGroupsSettings(
    ResultSettings, RecommendationSettings, WarmStartSettings, GroupSettings, SourceSettings
):
    output: str = with_default(ResultSettings, "output", "friend")
    profile_columns: Names | None = setting(
        None,
        "Profile columns",
        "Columns that describe the groups and take no part in finding them, such as churn.",
    )
    max_new_missing: float = setting(
        BROKEN_SHARE,
        "Most newly missing values",
        "If a feature column's share of missing values has risen by more since the last result, "
        "nothing is published. 0.3 allows 30 points, and 1 any rise.",
        "Gates",
        ge=0,
        le=1,
    )

    @property
    def other_columns(self) -> list[str]:
        """The columns that are read from the table, but are not features."""
        names = filter(None, [*(self.profile_columns or ()), self.eligible_column])
        return list({fold(name): name for name in names}.values())

    @property
    def tables(self) -> list[str]:
        return [self.table, *filter(None, [self.friends_table, self.exclude_table])]

    def check(self) -> None:
        super().check()
        features = set(map(fold, self.feature_columns))
        if both := [name for name in self.profile_columns or () if fold(name) in features]:
            raise InputError(
                f"{both[0]!r} is in feature_columns, so the profiles have it already. "
                "Leave it out of one of the two."
            )
        if self.eligible_column and fold(self.eligible_column) in features:
            raise InputError(
                f"eligible_column {self.eligible_column!r} is no feature. "
                "Leave it out of feature_columns."
            )


class FindCentersSettings(CenterSettings, OutputFolderSettings, InputFolderSettings):
    output_path: str = with_default(OutputFolderSettings, "output_path", "steps/centers")


class ClassifySettings(ThresholdSettings, OutputFolderSettings, InputFolderSettings):
    input_path: str = with_default(InputFolderSettings, "input_path", "steps/centers")
    output_path: str = with_default(OutputFolderSettings, "output_path", "steps/groups")

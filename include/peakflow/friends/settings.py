"""The settings of the friend groups."""

from typing import Annotated, Literal

from peakflow.errors import InputError
from peakflow.settings import (
    ClusterCountSettings,
    IgnoreCase,
    InputFolderSettings,
    Names,
    OutputFolderSettings,
    ResultSettings,
    Settings,
    SourceSettings,
    setting,
    with_default,
)

MAX_FEATURES = 100


class CenterSettings(ClusterCountSettings):
    feature_columns: Names = setting(
        ("reputation", "up_votes", "down_votes", "views"),
        "Feature columns",
        f"The numeric columns that describe a user, {MAX_FEATURES} at most.",
        "Clustering",
    )
    scale: Annotated[Literal["log", "standard", "none"], IgnoreCase] = setting(
        "log",
        "Scale",
        "`log` suits counts, `standard` suits columns in different units, `none` keeps the values.",
        "Clustering",
    )
    centers: Names | None = setting(
        None,
        "Centres",
        "Ids of the rows to use as centres, read off the decision graph. Empty: found by density.",
        "Clustering",
    )

    def check(self) -> None:
        super().check()
        if len(self.feature_columns) > MAX_FEATURES:
            raise InputError(
                f"feature_columns names {len(self.feature_columns)} columns; "
                f"the limit is {MAX_FEATURES}."
            )
        if self.centers and self.k and self.k != len(self.centers):
            raise InputError(
                f"k is {self.k}, but centers names {len(self.centers)} rows. Leave k empty."
            )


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
    """All that decides the groups."""


class RecommendationSettings(Settings):
    recommendations: int = setting(
        10,
        "Friends per user",
        "How many friends each user is offered.",
        "Recommendations",
        ge=0,
        le=100,
    )
    friends_table: str | None = setting(
        None,
        "Existing friends",
        "A table of pairs of friends. Recommendations are learnt from them, and never repeat one.",
        "Recommendations",
    )
    friend_columns: Names | None = setting(
        None,
        "Columns of the pairs",
        "The two columns of `friends_table` that hold users. Empty: told from its keys and names.",
        "Recommendations",
    )
    friends_date_column: str | None = setting(
        None,
        "Date column of the pairs",
        "Read only the pairs of `friends_table` that are dated up to the end of the day. Without "
        "it, pairs only exclude on days before yesterday.",
        "Recommendations",
    )

    def check(self) -> None:
        super().check()
        if (self.friend_columns or self.friends_date_column) and not self.friends_table:
            raise InputError("friend_columns and friends_date_column need friends_table.")


# The form lists the settings of the last base class first.
class FriendGroupsSettings(ResultSettings, RecommendationSettings, GroupSettings, SourceSettings):
    output: str = with_default(ResultSettings, "output", "friend")


class FindCentersSettings(CenterSettings, OutputFolderSettings, InputFolderSettings):
    output_path: str = with_default(OutputFolderSettings, "output_path", "steps/centers")


class ClassifySettings(ThresholdSettings, OutputFolderSettings, InputFolderSettings):
    input_path: str = with_default(InputFolderSettings, "input_path", "steps/centers")
    output_path: str = with_default(OutputFolderSettings, "output_path", "steps/groups")

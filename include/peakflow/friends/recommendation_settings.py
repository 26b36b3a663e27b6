"""The settings of the friend recommendations."""

from peakflow.errors import InputError
from peakflow.settings import Names, Settings, setting


class ListSettings(Settings):
    """Holds the recommendation settings that the DAG and `FriendRecommender` share."""

    recommendations: int = setting(
        10,
        "Friends per user",
        "How many friends each user is offered.",
        "Recommendations",
        ge=0,
        le=100,
    )
    directed: bool = setting(
        False,
        "Pairs are follows",
        "Read a pair as: the first user follows the second. A follower can then be offered.",
        "Recommendations",
    )
    max_exposure: int | None = setting(
        None,
        "Most lists per user",
        "The most lists that one user may be in. Empty: no limit.",
        "Recommendations",
        ge=1,
    )
    reason_columns: Names | None = setting(
        None,
        "Columns that a reason may name",
        'Profile columns such as `school`, for the reason "Same school", which tells a user the '
        "other's value. They need not be features. Empty: a reason names no column.",
        "Recommendations",
    )


class RecommendationSettings(ListSettings):
    friends_table: str | None = setting(
        None,
        "Existing friends",
        "A table of pairs of friends. Recommendations are learnt from them, and never repeat one.",
        "Recommendations",
    )
    friend_columns: Names | None = setting(
        None,
        "Columns of the pairs",
        "The two columns of **Existing friends** that hold users. Empty: told from its keys and "
        "names.",
        "Recommendations",
    )
    friends_date_column: str | None = setting(
        None,
        "Date column of the pairs",
        "When each pair was made. Recent pairs count for more, and those after **Day** are not "
        "read. Empty: the table's one obvious creation date, if it has one.",
        "Recommendations",
    )
    count_all_pairs: bool = setting(
        False,
        "Every pair counts",
        "Take every row of **Existing friends** for a friendship, even if a column such as "
        "`status` differs between them.",
        "Recommendations",
    )
    exclude_table: str | None = setting(
        None,
        "Never offer",
        "A table of pairs, such as blocks and dismissals, who are never offered to each other.",
        "Recommendations",
    )
    exclude_columns: Names | None = setting(
        None,
        "Columns of Never offer",
        "The two columns of **Never offer** that hold users. Empty: told from its keys and names.",
        "Recommendations",
    )
    eligible_column: str | None = setting(
        None,
        "Who may be offered",
        "A flag of the users. Where it is false or NULL, the user gets a list but is in none.",
        "Recommendations",
    )
    min_list_quality: float = setting(
        0.5,
        "Least recall and coverage",
        "If the recommendations' recall or coverage falls below this share of the last result's, "
        "nothing is published. 0 allows any fall.",
        "Gates",
        ge=0,
        le=1,
    )

    def check(self) -> None:
        super().check()
        for name in ("friend_columns", "friends_date_column", "count_all_pairs", "directed"):
            if getattr(self, name) and not self.friends_table:
                raise InputError(f"{name} needs friends_table.")
        if self.exclude_columns and not self.exclude_table:
            raise InputError("exclude_columns needs exclude_table.")

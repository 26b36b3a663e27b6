"""Choose and check the columns that the friend groups export from the user's table."""

from collections import Counter
from typing import Any

from peakflow.core.names import fold
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.sources.table import SourceTable

# This many of a column's values are inspected. More would slow the start of each run.
_SAMPLE = 1000
# A column counts as shared by users if so many of the inspected values recur, or all do, and all
# are short. That keeps addresses, secrets and free text from being copied out of the database.
_LEAST_RECURRING, _LONGEST_VALUE = 10, 100


def columns_to_export(
    engine: Any, settings: FriendGroupsSettings, source: SourceTable
) -> tuple[list[str], dict[str, str]]:
    """Return the columns to copy, and why `*` leaves each of the others in the database."""
    others = list(map(source.column, settings.other_columns))
    if settings.takes_all_columns:
        key = source.column(settings.id_column)
        features = [name for name in source.declared if name not in (key, *others)]
    elif _has_only_friends(settings, source):
        features = []
    else:
        features = list(map(source.column, settings.feature_columns))
    kinds, weights = settings.overrides(features)
    in_reasons = list(map(source.column, settings.reason_columns or ()))
    codes = settings.missing_codes([*features, *others, *in_reasons])
    chosen = {*kinds, *weights, *codes} if settings.takes_all_columns else features
    named = [name for name in features if name in chosen]
    for name in named:
        if settings.takes_all_columns and name not in {*kinds, *weights}:
            continue  # the job leaves it out if it is unusable even without its missing values
        declared = kinds.get(name), codes.get(name, [])
        _refuse_unusable(engine, source, name, "feature_columns", settings.scale, *declared)
    for name in map(source.column, settings.profile_columns or ()):
        _refuse_unusable(engine, source, name, "profile_columns", "auto", None, codes.get(name, []))
    reasons = {
        name: _why_unused(engine, source, name, settings.scale)
        for name in features
        if name not in (*named, *in_reasons)
    }
    left_out = {name: reason for name, reason in reasons.items() if reason}
    if settings.friends_table:  # a school or an inviter helps to rank, though it is not a feature
        left_out = {n: why for n, why in left_out.items() if not _is_shared(engine, source, n)}
    kept = [name for name in features if name not in left_out]
    more = [name for name in dict.fromkeys([*others, *in_reasons]) if name not in kept]
    return [*kept, *more], left_out


def _is_shared(engine: Any, source: SourceTable, name: str) -> bool:
    """Tell from a column's first values whether it holds short values that users share."""
    counts = Counter(map(str, source.first_values(engine, name, _SAMPLE, True) or ()))
    recurring = sum(count > 1 for count in counts.values())
    is_recurring = recurring >= _LEAST_RECURRING or recurring == len(counts) > 1
    return is_recurring and max(map(len, counts)) <= _LONGEST_VALUE


def _has_only_friends(settings: FriendGroupsSettings, source: SourceTable) -> bool:
    """Tell whether the run has friendships, but its table lacks all default feature columns."""
    default = FriendGroupsSettings.model_fields["feature_columns"].default
    absent = set(map(fold, default)).isdisjoint(map(fold, source.declared))
    return bool(settings.friends_table) and settings.feature_columns == default and absent


def _first_contents(
    engine: Any, source: SourceTable, name: str, kind: str | None, costly: bool
) -> Any:
    """Count what a column's first values hold. Return None if they cannot represent the rest."""
    # These are imported late because they need NumPy and pandas, which a DAG file does not.
    import pandas as pd

    from peakflow.friends.algorithm.features.tally import contents_of

    if (values := source.first_values(engine, name, _SAMPLE, costly)) is None:
        return None
    contents = contents_of(pd.Series(values, dtype=object, name=name), kind)
    is_placeholder = len(values) == _SAMPLE and not contents.varies
    return None if is_placeholder else contents


def _why_unused(engine: Any, source: SourceTable, name: str, scale: str) -> str | None:
    from peakflow.friends.algorithm.features.columns import why_no_feature

    contents = _first_contents(engine, source, name, None, costly=True)
    return contents and why_no_feature(name, contents, scale)


def _refuse_unusable(
    engine: Any,
    source: SourceTable,
    name: str,
    setting: str,
    scale: str,
    kind: str | None,
    missing_codes: list[str],
) -> None:
    from peakflow.friends.algorithm.features.columns import read_as, unusable_column
    from peakflow.friends.algorithm.features.scaling import no_usable_row

    if not (contents := _first_contents(engine, source, name, kind, costly=False)):
        return
    if scale != "auto":
        if not contents.numbers:
            raise no_usable_row({name: 0}, scale)
    elif isinstance(reason := read_as(name, contents, kind, missing_codes), str):
        raise unusable_column(setting, name, reason)

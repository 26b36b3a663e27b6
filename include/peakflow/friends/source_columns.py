"""The columns that the friend groups read from the user's table, checked before the export."""

from typing import Any

from peakflow.core.names import match
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.sources.table import SourceTable

# So many of a column's values are looked at. More would slow the start of each run.
_SAMPLE = 1000


def columns_to_export(settings: FriendGroupsSettings) -> list[str] | None:
    """The columns that the settings name, or None for all."""
    if settings.takes_all_columns:
        return None
    return [*settings.feature_columns, *settings.other_columns]


def refuse_unusable_columns(
    engine: Any, settings: FriendGroupsSettings, source: SourceTable
) -> None:
    """Refuse a named column whose first values show that it cannot be used."""
    # These need NumPy and pandas, which a DAG file does not.
    import pandas as pd

    from peakflow.friends.algorithm.features.columns import read_as, unusable_column
    from peakflow.friends.algorithm.features.frames import contents_of
    from peakflow.friends.algorithm.features.scaling import no_usable_row

    named = [] if settings.takes_all_columns else list(map(source.column, settings.feature_columns))
    kinds, weights = settings.overrides(named or list(source.declared))
    wanted = dict.fromkeys([*named, *kinds, *weights], "feature_columns") | {
        match(name, list(source.declared), "column", f"table {source.name}"): "profile_columns"
        for name in settings.profile_columns or ()
    }
    for name, setting in wanted.items():
        if (values := source.first_values(engine, name, _SAMPLE)) is None:
            return
        contents = contents_of(pd.Series(values, dtype=object), kinds.get(name))
        if len(values) == _SAMPLE and not contents.varies:
            continue  # a placeholder in the oldest rows says nothing of the others
        if setting == "feature_columns" and settings.scale != "auto":
            if not contents.numbers:
                raise no_usable_row({name: 0}, settings.scale)
        elif isinstance(reason := read_as(name, contents, kinds.get(name)), str):
            raise unusable_column(setting, name, reason)

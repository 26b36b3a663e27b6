import io
import json
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.nights.state import GroupState
from tests import released
from tests.friends.algorithm.customers import GROUP, OFFSETS, PLACES, customers, site_columns

DAY = date(2026, 1, 10)


def saved(model, tmp_path):
    model.save(tmp_path / "model.npz")
    return (tmp_path / "model.npz").read_bytes()


def contents(model_file):
    """All that a file holds, as text."""
    return repr({name: each.tolist() for name, each in np.load(io.BytesIO(model_file)).items()})


def format_1(values, labels):
    """A model as release 0.3 wrote it."""
    fields = {
        "columns": [{"name": n, "kind": None, "levels": [], "weight": None} for n in ("f0", "f1")],
        "rows": len(values),
        "natural": True,
        "nights": 40,
        "sizes": np.bincount(labels).tolist(),
        "sketches": [[123456789], [234567891], [345678912]],
    }
    arrays = {"values": values, "weights": np.ones(len(values)), "labels": labels}
    np.savez_compressed(file := io.BytesIO(), json=json.dumps(fields).encode(), **arrays)
    return file.getvalue()


def test_a_loaded_model_gives_new_rows_their_stable_ids(tmp_path):
    table, kind = customers()
    model = DensityPeaks(warm_start=True, day=DAY, column_weights={"spend": 2}).fit(table)
    model.fit(fewer := table[(kind > 0) | (table.index % 4 == 0)])
    assert model.stable_labels_[model.labels_ == 0][0] == 2
    saved(model, tmp_path)

    loaded = DensityPeaks.load(tmp_path / "model.npz")
    assert loaded.names_ == model.names_
    assert loaded.predict_ids(fewer).tolist() == model.stable_labels_.tolist()
    new, new_kind = customers(seed=1)
    new = new[list(model.treatments_)[::-1]].rename(columns=str.upper)
    assert loaded.predict_ids(new).tolist() == (new_kind + 1).tolist()
    assert loaded.predict_ids(new[:1].assign(SPEND=1e30)).tolist() == [-1]
    with pytest.raises(InputError, match="No column 'plan' in the rows"):
        loaded.predict_ids(new.drop(columns="PLAN"))
    loaded.set_params(warm_start=True, day=DAY)
    assert loaded.fit(fewer).stable_labels_.tolist() == model.stable_labels_.tolist()


def test_the_ids_leave_no_trace_in_a_model(tmp_path):
    table = customers()[0]
    one, other = (
        contents(saved(DensityPeaks(day=DAY, warm_start=True).fit(each).fit(each), tmp_path))
        for each in (table, table.set_axis(range(7000, 7300)))
    )
    assert one == other


@pytest.mark.parametrize(("broken", "nights"), [(False, 1), (True, 7)])
def test_a_deleted_row_leaves_the_model_at_once_or_within_a_week(tmp_path, broken, nights):
    table = customers()[0]
    table.loc[0, "spend"] = 31.41592
    model = DensityPeaks(warm_start=True).fit(table)
    assert "31.41592" in contents(saved(model, tmp_path))
    for _ in range(nights):
        model.fit(table[1:].assign(open_rate=table["open_rate"][: 9 if broken else None]))
    assert "31.41592" not in contents(saved(model, tmp_path))


RELEASED_FIT = """
import sys
import pandas as pd
from peakflow import DensityPeaks

table = pd.read_csv(sys.argv[1])
model = DensityPeaks(warm_start=True, day="2026-01-10").fit(table)
model.fit(table[(model.labels_ > 0) | (table.index % 4 == 0)]).save(sys.argv[2])
print(model.predict_ids(table).tolist())
"""


def test_a_model_of_format_2_predicts_as_it_did_and_continues_its_ids(tmp_path):
    table = site_columns()[0][["visits", "age", "usage", "last_seen"]]
    table.loc[:2, "last_seen"], table.loc[3:5, "age"] = 19000101, 999  # which format 2 guessed
    table.to_csv(tmp_path / "table.csv", index=False)
    source = released.check_out(released.SCHEMA_4, tmp_path / "released") / "include"
    command = [sys.executable, "-c", RELEASED_FIT, tmp_path / "table.csv", tmp_path / "model.npz"]
    ids = json.loads(subprocess.check_output(command, cwd=source))
    assert '"version": 2' in contents((tmp_path / "model.npz").read_bytes())

    model = DensityPeaks.load(tmp_path / "model.npz")
    assert model.predict_ids(table).tolist() == ids
    model.set_params(warm_start=True, day=DAY).fit(table)
    assert model._grouping.warm
    assert np.mean(model.stable_labels_ == ids) > 0.95


def test_a_model_of_format_1_predicts_and_starts_the_next_night(tmp_path):
    table = pd.DataFrame(PLACES[GROUP] + OFFSETS).add_prefix("f")
    model = DensityPeaks.load(format_1(table.to_numpy(), GROUP))
    assert model.predict(table + 0.1).tolist() == GROUP.tolist()
    with pytest.raises(InputError, match="holds no stable ids"):
        model.predict_ids(table)
    assert model.set_params(warm_start=True).fit(table)._grouping.warm
    assert "123456789" not in contents(saved(model, tmp_path))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"text"])
def test_another_file_is_refused(content):
    with pytest.raises(InputError, match="no model of groups"):
        DensityPeaks.load(content)


def test_a_state_follows_new_levels_and_the_calendar():
    def columns(*levels):
        return [
            Column("a", "category", [*levels]),
            Column("b", "tags", [*levels]),
            Column("c", "date"),
        ]

    values = np.array([[0, 0b01, 5], [1, 0b11, 6], [np.nan, np.nan, np.nan]])
    state = GroupState(
        columns("x", "y"), values, np.ones(3), np.arange(3), True, Scaling("none"), 3, DAY
    )
    read = GroupState.from_bytes(state.to_bytes())
    found = read.values_on(date(2026, 1, 12), columns("v", "w", "x"))
    np.testing.assert_array_equal(found, [[2, 0b100, 7], [-1, 0b100, 8], values[2]])
    assert read.values_on(DAY, [Column("a")]) is None

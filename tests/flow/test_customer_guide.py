"""Runs the blocks of docs/guides/customer-groups.md, in their order."""

import json
import re
import shlex
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.shops import last_order_table
from tests.friends.algorithm.customers import orders

GUIDE = Path(__file__).parents[2] / "docs/guides/customer-groups.md"


def test_the_guide_leads_from_orders_to_a_campaign_list(peakflow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".peakflow").symlink_to(peakflow.home)
    orders().to_csv("orders.csv", index=False)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "sh":
            peakflow(*shlex.split(code.replace("\\\n", ""))[1:])
        elif language == "sql":
            peakflow.query(code)
        else:
            exec(code, names)

    members = pd.read_csv("members.csv").set_index("id")["group_id"]
    assert members.value_counts(normalize=True).max() < 0.5
    assert set(pd.read_csv("win_back.csv")["customer_id"]) == set(members.index[members == 2])
    assert names["group_id"] in set(members)
    customers = pd.read_sql("SELECT * FROM customers", names["database"], index_col="customer_id")
    assert names["model"].predict_ids(customers).tolist() == members[customers.index].tolist()

    # The past day has those who had ordered by then, as they were then.
    past = last_order_table(orders(), date(2025, 6, 16))
    history = pd.read_sql("SELECT id, group_id FROM history_members", names["database"], "id")
    assert sorted(history.index) == past.index.tolist()
    profiles = pd.read_sql("SELECT size, profile FROM history_groups", names["database"])
    means = [json.loads(profile)["orders"]["mean"] for profile in profiles["profile"]]
    assert profiles["size"] @ means == pytest.approx(past["orders"].sum(), rel=0.01)

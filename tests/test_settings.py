import json

import pytest
from pydantic import field_validator

from peakflow.errors import InputError
from peakflow.friends.settings import FriendGroupsSettings as Settings
from peakflow.pipeline import load_request
from tests.runs import new_request


def test_typed_text_and_json_give_the_same_settings():
    typed = {"k": " 3", "publish": "False", "feature_columns": "a, b,", "scale": "LOG", "day": ""}
    as_json = {"k": 3, "publish": False, "feature_columns": ["a", "b"], "centers": []}
    as_json |= {"scale": "log"}
    expected = Settings(k=3, publish=False, feature_columns=("a", "b"), scale="log")
    assert vars(Settings.parse(typed)) == vars(Settings.parse(as_json)) == vars(expected)


@pytest.mark.parametrize(
    "typed",
    [
        '["reputation", "views",]',
        "['reputation', 'views']",
        "[reputation, views]",
        '[\n  "reputation",\n  "views"\n]',
        "“reputation”，“views”",
        '"reputation", "views"',
        "reputation\nviews\n",
        ["reputation", "views", ""],
        ['["reputation", "views",]'],
        ["[", '"reputation",', '"views",', "]"],
    ],
)
def test_a_list_as_people_type_it(typed):
    assert Settings.parse({"feature_columns": typed}).feature_columns == ("reputation", "views")


def test_a_list_keeps_odd_items_whole():
    odd = ["a,b", "007", '"', "[x]", "😀/é"]
    for typed in (odd, json.dumps(odd), json.dumps(odd, ensure_ascii=False)):
        assert Settings.parse({"centers": typed}).centers == tuple(odd)
    assert Settings.parse({"centers": "[007, 1.10]"}).centers == ("007", "1.10")


def test_a_request_survives_its_trip_to_a_job():
    request = new_request("friend_groups", centers=["007", 8], table="{{ 标题 }}", max_threshold=0)
    arrived = load_request(json.loads(json.dumps(request.dump())))
    assert arrived.dump() == request.dump()
    assert (arrived.settings.centers, arrived.settings.table) == (("007", "8"), "{{ 标题 }}")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kk": 1}, "Unknown Param 'kk'. Choose from: .*, k, "),
        ({"k": "2.5"}, "k must be a whole number"),
        ({"k": True}, "k must be a whole number"),
        ({"k": 0}, "k must be at least 1"),
        ({"k": 1001}, "k must be at most 1000"),
        ({"threshold": "nan"}, "threshold must be a number"),
        ({"threshold": 0}, "threshold must be above 0"),
        ({"scale": "sqrt"}, "scale must be 'auto', 'log', 'standard' or 'none', not 'sqrt'"),
        ({"day": "01/02/2026"}, "a date such as"),
        ({"publish": "maybe"}, "true or false"),
        ({"table": ["a", "b"]}, "table must be one value"),
        ({"window_days": 7}, "needs date_column"),
        ({"k": 3, "centers": "1,2"}, "centers names 2 rows"),
        ({"threshold": 2, "max_threshold": 1}, "above max_threshold"),
        ({"feature_columns": list(range(101))}, "the limit is 100"),
    ],
)
def test_a_bad_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        Settings.parse(values)


def test_a_wrong_site_option_is_refused_by_name_whichever_is_read(monkeypatch):
    from peakflow.flow import config

    assert config.retention_days("keep_tier_days") is None
    monkeypatch.setenv("AIRFLOW__PEAKFLOW__KEEP_RESULT_DAYS", "90d")
    with pytest.raises(InputError, match=r"\[peakflow\] keep_result_days must be a whole number"):
        config.site()


def test_a_validators_own_error_is_passed_on():
    class Own(Settings):
        @field_validator("table")
        @classmethod
        def _known(cls, table):
            raise ValueError("no such shop")

    with pytest.raises(InputError, match="table is not valid: no such shop"):
        Own.parse({"table": "a"})

import pytest

from peakflow.errors import InputError
from peakflow.request import Request
from peakflow.settings import Settings


def test_typed_text_and_json_give_the_same_settings():
    typed = {"k": " 3", "publish": "False", "feature_columns": "a, b,", "scale": "LOG", "day": ""}
    as_json = {"k": 3, "publish": False, "feature_columns": ["a", "b"], "centers": []}
    expected = Settings(k=3, publish=False, feature_columns=("a", "b"))
    assert Settings.parse(typed) == Settings.parse(as_json) == expected


def test_a_request_survives_its_trip_to_a_job():
    settings = Settings.parse({"centers": ["007", 8], "table": "{{ 标题 }}", "max_threshold": 0})
    request = Request("dag", "run", "2026-01-01", "UTC", "/root", "/in", "/out", settings)
    assert Request.from_json(request.to_json()) == request
    assert settings.centers == ("007", "8")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kk": 1}, "Unknown Param 'kk'. Choose from: .*, k, "),
        ({"k": "2.5"}, "k must be a whole number"),
        ({"k": 0}, "k must be at least 1"),
        ({"k": 1001}, "k must be at most 1000"),
        ({"threshold": "nan"}, "threshold must be a number"),
        ({"scale": "sqrt"}, "Choose from: log, standard, none"),
        ({"day": "01/02/2026"}, "a date such as"),
        ({"publish": "maybe"}, "true or false"),
        ({"window_days": 7}, "needs date_column"),
        ({"k": 3, "centers": "1,2"}, "centers names 2 rows"),
        ({"threshold": 2, "max_threshold": 1}, "above max_threshold"),
        ({"feature_columns": list(range(101))}, "the limit is 100"),
    ],
)
def test_a_bad_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        Settings.parse(values)

"""`embedding_model` through the DAG, on a real model that is downloaded from Hugging Face."""

from datetime import UTC, datetime, timedelta
from importlib.util import find_spec

import pytest

from peakflow import TitleTopics
from tests.flow.command import Command
from tests.titles.algorithm.headlines import EMBEDDING_MODEL

pytestmark = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs peakflow[embeddings]"
)

# The two languages share no word, and no title holds an example's.
SPORT = [
    *("足球队赢得联赛冠军", "篮球比赛今晚开打", "网球选手晋级决赛", "教练称赞球员表现"),
    *("Striker scores twice in derby", "Tennis champion reaches the final"),
    *("Coach praises his goalkeeper", "Basketball team wins playoff game"),
]
MONEY = [
    *("股市今日大幅下跌", "央行宣布下调利率", "银行利润大幅增长", "投资者抛售债券"),
    *("Shares fall on Wall Street", "Central bank cuts interest rates"),
    *("Investors sell government bonds", "Lender reports record quarterly profit"),
]
SECTIONS = {"sport": ["football match", "athletes"], "money": ["stock market", "finance"]}


def test_two_nights_place_both_languages_by_english_examples(tmp_path):
    command, titles = Command(tmp_path), [*SPORT, *MONEY, None]
    command.load("titles", {"id": range(len(titles)), "title": titles})
    rows = (f"{name},{each}\n" for name, examples in SECTIONS.items() for each in examples)
    (tmp_path / "sections.csv").write_text("section,example\n" + "".join(rows))
    settings = f"embedding_model={EMBEDDING_MODEL}", f"sections={tmp_path}/sections.csv", "k=2"
    expected = TitleTopics(2, embedding_model=EMBEDDING_MODEL, sections=SECTIONS, warm_start=True)

    today = datetime.now(UTC).date()
    for day in (today - timedelta(days=1), today):
        command("run", "title_topics", f"day={day}", *settings)
        members = command.query(
            "SELECT coalesce(topic_id, -1), name FROM title_members_latest "
            "LEFT JOIN title_topics_latest USING (topic_id) ORDER BY id"
        )
        ids, names = map(list, zip(*members, strict=True))
        assert names == ["sport"] * len(SPORT) + ["money"] * len(MONEY) + [None]
        assert ids == expected.fit(titles).stable_labels_.tolist()
    assert "sport" in command("show", "Der Torwart hält den Elfmeter")

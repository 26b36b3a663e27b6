import subprocess
import sys

from rich.cells import cell_len

from peakflow.report.wording import text_table
from tests.report.summaries import friends, gates, lines, titles, write_run


def said(folder, summaries, dag_id="friend_groups", **settings):
    return lines(write_run(folder, dag_id, summaries, **settings))


def test_rows_without_a_date_are_counted(tmp_path):
    summaries = friends()
    summaries["export"] |= {"undated": 1200}
    left_out = "Left out: 1,200 rows of table users with no date in seen."
    assert left_out in said(tmp_path, summaries, date_column="seen")


def test_a_published_result_shows_stable_ids(tmp_path):
    summaries = friends()
    for each, name in zip(summaries["recommend"]["clusters"], ["keen", "new", "idle"], strict=True):
        each |= {"name": name, "stability": 0.5 if name == "new" else 0.9}
    assert said(tmp_path, summaries) == [
        "10,000 users fall into 3 groups; 10 have no group.",
        "Another sample of the users would give other borders to 1 of 3 groups.",
        "  group  users  share  stability  name",
        "     11  6,000  60.0%      90.0%  keen",
        "     12  3,000  30.0%      50.0%  new",
        "     13    990   9.9%      90.0%  idle",
        "",
        "  group  centre  reputation  views",
        "     11       0       1,234  1,234",
        "     12       1       1,234  1,234",
        "     13       2       1,234  1,234",
        "  (each column's median)",
        "Without a group: 10 too far.",
        "Since 2026-03-01: 1 new, 1 rising, 1 ended.",
        "Result 0123456789ab was published for 2026-03-02, in the views friend_*.",
    ]


def test_with_publish_off_clusters_are_numbered_from_one(tmp_path):
    text = said(tmp_path, friends(), publish=False)
    assert [line.split()[0] for line in text[2:5]] == ["1", "2", "3"]
    assert "numbered from 1" in text[-2]
    assert text[-1] == "Nothing was published, as publish is off."


def test_a_failed_gate_outweighs_an_earlier_attempts_publication(tmp_path):
    summaries = friends()
    summaries["check"] = gates(summaries["recommend"], last_rows=50_000)
    last = said(tmp_path, summaries)[-1]
    assert last.startswith("Nothing was published: 10,000 rows are 20.0%")
    assert last.endswith("run again with min_volume=0.")


def test_an_empty_day_says_so(tmp_path):
    assert said(tmp_path, {"export": friends()["export"] | {"rows": 0}}) == [
        "Table users has no rows for 2026-03-02.",
        "Nothing was published, as the day is empty.",
    ]


def test_on_the_first_day_nothing_counts_as_new(tmp_path):
    summaries = friends()
    summaries["publish"]["previous_day"] = None
    assert not any("new" in line for line in said(tmp_path, summaries))


def test_growing_with_the_table_is_not_rising(tmp_path):
    summaries = friends(sizes=(6000, 3000))
    summaries["publish"]["changes"] = [
        {"id": 11 + at, "status": "continued", "size": size, "previous_size": size // 2}
        for at, size in enumerate((6000, 3000))
    ]
    assert "Since 2026-03-01: 0 new, 0 rising, 0 ended." in said(tmp_path, summaries)


def test_a_step_dag_reads_only_its_own_summaries(tmp_path):
    assert said(tmp_path, friends(), "classify")[0] == "Ran 2 rounds."
    assert said(tmp_path, friends(), "db_to_hdfs")[0] == "Copied 10,000 rows of table users."


def test_many_topics_are_cut_to_a_dozen(tmp_path):
    assert said(tmp_path, titles(sizes=[100] * 30), "title_topics")[14] == "  and 18 more topics"


def test_a_title_gives_the_terminal_no_order(tmp_path):
    text = said(tmp_path, titles(name=lambda _: "a\x1b[2J\r\n\x9b\u202eb"), "title_topics")
    assert all(line.isprintable() for line in text)
    assert r"a\x1b[2J\r\n\x9b\u202eb" in text[2]


def test_columns_line_up_in_chinese():
    assert len({cell_len(line) for line in text_table(["标题", "1"], [["[b]abc", "22"]])}) == 1


def test_it_loads_no_plotting_library():
    code = "import sys, peakflow.report.plain; sys.exit('bokeh' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

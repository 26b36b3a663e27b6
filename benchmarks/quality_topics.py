"""Topics as an editor meets them: in two languages, in given sections, and named over weeks."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.markdown import table as markdown
from peakflow import TitleTopics
from peakflow.titles.algorithm.text.markup import plain_text

# The Chinese titles, and the English set and its titles.
MIXTURES = ((1500, "stackoverflow", 200), (1500, "news_2014_03", 200), (200, "googlenews", 1500))
SECTION_SETS = ("thucnews_10k", "nlpcc2017", "agnews", "zh_outlets_2024_04")
FEEDS = ("abc_2003_03", "weibo_2025_03", "zh_desk_2024_04")


def _read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "titles" / f"{name}.csv", keep_default_na=False)


def languages(data: Path) -> str:
    rows = []
    for chinese, name, english in MIXTURES:
        sets = (("thucnews_10k", chinese), (name, english))
        tables = [_read(data, each).sample(size, random_state=1) for each, size in sets]
        for is_given in (False, True):
            ks = [table.label.nunique() * is_given for table in tables]
            mixed = TitleTopics(sum(ks) or None).fit_predict(pd.concat(tables).title)
            cells = []
            for table, k, labels in zip(tables, ks, np.split(mixed, [chinese]), strict=True):
                alone = TitleTopics(k or None).fit_predict(table.title)
                cells += [normalized_mutual_info_score(table.label, x) for x in (alone, labels)]
            mixture = f"{chinese:,} Chinese, {english:,} of {name}"
            rows.append([mixture, "given" if is_given else "chosen", *(f"{x:.3f}" for x in cells)])
    return markdown(["Titles", "k", "Chinese alone", "mixed", "English alone", "mixed"], rows)


def sections(data: Path) -> str:
    rows = []
    for count in (5, 200):
        shares = [_placed_rightly(_read(data, name), count) for name in SECTION_SETS]
        rows.append([count, *(f"{share:.0%}" for share in (*shares, np.mean(shares)))])
    return markdown(["Examples for each section", *SECTION_SETS, "Mean"], rows)


def _placed_rightly(table: pd.DataFrame, count: int) -> float:
    table = table[~table.title.map(plain_text).duplicated()].sample(frac=1, random_state=11)
    examples = table.groupby("label").head(count)
    given = {str(label): own.title.tolist() for label, own in examples.groupby("label")}
    rest = table.drop(examples.index)
    topics = TitleTopics(sections=given).fit(rest.title)
    names = np.array([*(topic.name for topic in topics.topics_), ""])
    return float(np.mean(names[topics.labels_] == rest.label.astype(str)))


def names(data: Path) -> str:
    header = ["Feed", "Topics of all nights", "Ids used", "Renamed", "Stale names"]
    header += ["Titles in miscellaneous topics"]
    return markdown(header, ([feed, *_names(_read(data, feed))] for feed in FEEDS))


def _names(table: pd.DataFrame) -> list[object]:
    topics, renamed, stale, miscellaneous = TitleTopics(warm_start=True), [], [], 0
    last: dict[int, str] = {}
    for _, day in table.groupby(table.published_at.str[:10]):
        texts = day.title.map(plain_text).groupby(topics.fit_predict(day.title))
        for at, topic in enumerate(topics.topics_):
            if (id := topics.model_.registry.ids[at]) in last:
                renamed.append(topic.name != last[id])
            if topic.size >= 5:
                own, best = (
                    sum(any(word in text for word in words) for text in texts.get_group(at))
                    for words in (topic.name.split(" / "), topic.keywords[:3])
                )
                stale.append(own < best / 2)
            last[id] = topic.name
            miscellaneous += topic.size * topic.miscellaneous
    shares = np.mean(renamed), np.mean(stale), miscellaneous / len(table)
    return [f"{len(renamed) + len(last):,}", len(last), *(f"{share:.1%}" for share in shares)]

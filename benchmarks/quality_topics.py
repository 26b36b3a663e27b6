"""Topics as an editor meets them: in two languages, in given sections, and named over weeks."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.markdown import table as markdown
from peakflow import TitleTopics

# The Chinese titles, and the English set and its titles.
MIXTURES = ((1500, "stackoverflow", 200), (1500, "news_2014_03", 200), (200, "googlenews", 1500))
# The defaults were tuned on other draws of the examples than these.
DRAWS = (11, 12)
EXAMPLES, NIGHTS = 5, 7
FEEDS = ("abc_2003_03", "weibo_2025_03")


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
    table, rows = _read(data, "thucnews_10k"), []
    for draw in DRAWS:
        table = table.sample(frac=1, random_state=draw)
        examples = table.groupby("label").head(EXAMPLES)
        given = {str(label): own.title.tolist() for label, own in examples.groupby("label")}
        rest, nightly = table.drop(examples.index), TitleTopics(sections=given, warm_start=True)
        nights = [_placed_rightly(nightly, rest[night::NIGHTS]) for night in range(NIGHTS)]
        rows.append([draw, _placed_rightly(TitleTopics(sections=given), rest), *nights])
    return markdown(["Draw", "All at once", *(f"Night {n + 1}" for n in range(NIGHTS))], rows)


def _placed_rightly(topics: TitleTopics, table: pd.DataFrame) -> str:
    labels = topics.fit_predict(table.title)
    names = np.array([*(topic.name for topic in topics.topics_), ""])
    return f"{np.mean(names[labels] == table.label.astype(str)):.1%}"


def names(data: Path) -> str:
    header = ["Feed", "Topics of all nights", "Ids used", "Renamed"]
    header += ["A word of the name is in that night's titles"]
    return markdown(header, ([feed, *_names(_read(data, feed))] for feed in FEEDS))


def _names(table: pd.DataFrame) -> list[object]:
    topics, renamed, seen = TitleTopics(warm_start=True), [], []
    last: dict[int, str] = {}
    for _, day in table.groupby(table.published_at.str[:10]):
        topics.fit(day.title)
        for id, topic in zip(topics.model_.registry.ids, topics.topics_, strict=True):
            if id in last:
                renamed.append(topic.name != last[id])
                seen.append(any(word in topic.terms for word in topic.name.split(" / ")))
            last[id] = topic.name
    shares = f"{np.mean(renamed):.1%}", f"{np.mean(seen):.0%}"
    return [f"{len(renamed) + len(last):,}", len(last), *shares]

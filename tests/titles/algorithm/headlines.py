"""Made-up headlines with known topics."""

import numpy as np

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_TOPICS = """
足球 联赛 冠军 球队 教练 进球 主场 球迷 决赛 门将 点球 前锋
股票 基金 银行 利率 上涨 债券 收益 投资 证券 汇率 分红 股市
高考 招生 学校 考试 录取 志愿 老师 课程 毕业 作文 校园 留学
python compiler thread socket debugger library syntax pointer array kernel
"""
_MORE_ENGLISH = """
goal striker coach league keeper penalty derby stadium fans cup
storm rain flood wind snow frost drought thunder hail fog
"""
TOPICS = [line.split() for line in _TOPICS.strip().splitlines()]
_COMMON = """
accuse admit agree allow announce appeal approve ask blame boost build call claim confirm consider
defend demand deny expect face fear find follow give help hold join keep launch leave
""".split()  # noqa: SIM905
EVERYDAY = ["今天", "最新", "消息", "北京", "报道", "宣布", "report", "today"]


def headlines(count, seed=0, noise=0.0):
    """Titles and their topics. `noise` is the chance that a word comes from any topic."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % len(TOPICS)

    def word(label):
        return random.choice(TOPICS[random.choice(labels) if random.random() < noise else label])

    return [
        " ".join([random.choice(EVERYDAY), *(word(label) for _ in range(4))]) for label in labels
    ], labels


def event(name, count, seed=0):
    """Headlines that share some of one event's five words."""
    random = np.random.default_rng(seed)
    return [
        " ".join([*(f"{name}{n}" for n in random.permutation(5)[:3]), f"{name}x{seed}x{row}"])
        for row in range(count)
    ]


def one_offs(count, seed=0):
    """Headlines that share at most an everyday word."""
    return [
        " ".join([_COMMON[row % len(_COMMON)], *(f"w{seed}x{row}x{n}" for n in range(5))])
        for row in range(count)
    ]


def separate_languages(chinese, english, seed=0):
    """Titles of three Chinese topics and then of three English ones, with no word in common."""
    random = np.random.default_rng(seed)
    words = [*TOPICS, *(line.split() for line in _MORE_ENGLISH.strip().splitlines())]
    labels = np.append(np.arange(chinese) % 3, 3 + np.arange(english) % 3)
    everyday = np.where(labels < 3, "今天", "today")
    return [
        " ".join([usual, *random.choice(words[label], 4)])
        for usual, label in zip(everyday, labels, strict=True)
    ], labels

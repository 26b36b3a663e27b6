from datetime import date

import jieba
import pytest

from peakflow.samples import titles
from peakflow.titles.algorithm.text import segmentation
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.normalization import HAN, RUN, normalize
from peakflow.titles.algorithm.text.segmentation import STOP_WORDS

HEADLINES = [normalize(title) for title in titles(2000, 0, date(2026, 1, 31))["title"].to_pylist()]


def words_by_jieba(tokenizer, text):
    runs = (tokenizer.lcut(run) if HAN.search(run) else [run] for run in RUN.findall(text))
    return " ".join(word for run in runs for word in run if word not in STOP_WORDS)


@pytest.mark.parametrize("user_words", [(), ("队主场",)], ids=["built-in", "user dictionary"])
def test_rjieba_segments_the_sample_headlines_as_jieba_does(user_words, tmp_path):
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = tmp_path
    for word in user_words:
        tokenizer.add_word(word, segmentation._USER_WORD_FREQUENCY)

    found = segmentation.segment(HEADLINES, Dictionary(user_words))

    assert found == [words_by_jieba(tokenizer, text) for text in HEADLINES]
    assert ("队主场" in " ".join(found).split()) == bool(user_words)

import pytest

from peakflow.errors import InputError
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.normalization import MAX_CHARACTERS, normalize
from peakflow.titles.algorithm.text.segmentation import segment


def words(title, **files):
    return segment([normalize(title)], Dictionary.read(**files))[0].split()


def test_width_case_and_spacing_are_folded():
    assert normalize(" ＩＰｈｏｎｅ１５\u3000发布\t会\n") == "iphone15 发布 会"


def test_a_long_title_is_cut():
    assert normalize("a" * 5000) == "a" * MAX_CHARACTERS


def test_mixed_scripts_are_segmented_without_stop_words_or_punctuation():
    assert words("苹果的iPhone15发布了！😀 How to learn C++ and C#, café") == [
        *("苹果", "iphone15", "发布", "learn", "c++", "c#", "café")
    ]


@pytest.mark.parametrize("line", ["云上牧场", "云上牧场 5", "云上牧场 5 nz", "云上牧场\tn"])
def test_a_user_word_stays_whole(line):
    assert "云上牧场" not in words("欢迎来到云上牧场参观")
    assert "云上牧场" in words("欢迎来到云上牧场参观", user_dictionary=[line])


def test_entries_may_be_phrases():
    files = {"user_dictionary": ["Machine Learning"], "synonyms": ["New York -> NYC"]}
    assert words("Machine learning in New York", **files) == ["machine_learning", "nyc"]


def test_users_extend_the_stop_words_and_can_reclaim_one():
    assert words("独家 股市 的 消息", stop_words=["独家", "，", "->"]) == ["股市", "消息"]
    assert words("US election", synonyms=["us→usa"]) == ["usa", "election"]


def test_chains_resolve_and_cycles_are_harmless():
    synonyms = ["aa→bb", "bb->cc", "xx→yy", "yy→xx", "zz→zz"]
    assert words("aa bb cc xx yy zz", synonyms=synonyms) == ["cc", "cc", "cc", "xx", "xx", "zz"]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff电脑→计算机\r\n\r\nTV→电视\r\n",
        "# note\n电脑\u3000－＞\u3000计算机\r  ｔｖ -> 电视  ",
        "tv⇒电视\n电脑=>计算机",
    ],
)
def test_files_are_read_as_people_save_them(content):
    assert Dictionary.read(synonyms=content.encode()) == Dictionary.read(
        synonyms=["电脑→计算机", "tv→电视"]
    )


@pytest.mark.parametrize(
    ("setting", "line"),
    [
        *(("synonyms", line) for line in ["a b", "a→", "→b", "a→b→c", "a，b→c"]),
        *(("user_dictionary", line) for line in ["a→b", "！！", "苹果、香蕉"]),
        ("stop_words", "foo,bar"),
    ],
)
def test_a_malformed_line_is_named(setting, line):
    with pytest.raises(InputError, match=f"{setting}, line 3: .* is malformed"):
        Dictionary.read(**{setting: f"# note\r\n\r\n{line}\r\n".encode()})


@pytest.mark.parametrize(("encoding", "line"), [("gb18030", 2), ("utf-16", 1), ("utf-16-le", 2)])
def test_another_encoding_is_refused(encoding, line):
    with pytest.raises(InputError, match=f"stop_words, line {line} is not UTF-8"):
        Dictionary.read(stop_words="ok\n独家\n".encode(encoding))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"synonyms: cannot read .*absent\.txt"):
        Dictionary.read(synonyms=tmp_path / "absent.txt")

"""Parsing numbers as people write them, a whole array of text at a time."""

import pyarrow as pa
import pyarrow.compute as pc

DECIMAL_MARKS = ".,"  # whichever is not the decimal mark may group thousands
MISSING = (  # what stands for "no value" among numbers or dates
    r"(?i)^(n/?a|n\.a\.|null|none|nil|nat|\\N|[-–—?.]|--|[-+]?(nan|inf|infinity|∞)"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!))?$"
)
UNIT = "(?:[A-Z]{0,2}[$¢£¥€₩₫₱₹₺₽฿＄￡￥]|[元%％])"  # a currency sign, as in HK$, or per cent

_NUMBER_LIKE = rf"^[-+−－(.,．\p{{Zs}}]*{UNIT}?[-+−－\p{{Nd}}\p{{Zs}}.,．，'’eE()]+{UNIT}?\)?$"
_REWRITES = (
    (f" *{UNIT} *", ""),
    ("−", "-"),
    (r"^\((.*)\)$", r"-\1"),  # an accountant's minus
    ("^(.*)-$", r"-\1"),
    ("['’]", " "),  # Swiss thousands marks
)


def standardize(cells: pa.Array, mark: str) -> pa.Array:
    """Rewrite each number as -1234.5, given the decimal mark. Anything else becomes NULL."""
    cells = matching(cells, _NUMBER_LIKE)
    if cells.null_count == len(cells):
        return cells
    percent = pa.repeat(False, len(cells))
    if any_match(cells, r"[^-+\d.,eE]|-$"):
        cells = pc.utf8_normalize(cells, "NFKC")
        percent = pc.match_substring(cells, "%")
        for pattern, replacement in _REWRITES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    group = DECIMAL_MARKS.replace(mark, "")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)"
    cells = matching(cells, rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$")
    cells = pc.replace_substring(pc.replace_substring(cells, group, ""), " ", "")
    cells = pc.replace_substring(cells, mark, ".")
    return pc.if_else(percent, _hundredths(cells), cells) if percent.true_count else cells


def _hundredths(numbers: pa.Array) -> pa.Array:
    """Divide by 100 through the exponent, since 0.7 / 100 is not 0.007 in floating point."""
    shifted = pc.binary_join_element_wise(matching(numbers, "^[^eE]*$"), "e-2", "")
    return shifted.cast(pa.float64()).cast(pa.string())


def units(cells: pa.Array) -> set[str]:
    """Return the currency and per cent signs that occur in the cells."""
    found = pc.struct_field(pc.extract_regex(cells, f"(?P<unit>{UNIT})"), "unit")
    return set(pc.utf8_normalize(found.drop_null().unique(), "NFKC").to_pylist())


def matching(cells: pa.Array, pattern: str) -> pa.Array:
    """Return the cells, with NULL for those that do not match the pattern."""
    return pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)


def any_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, pattern).true_count)


def all_match(cells: pa.Array, pattern: str) -> bool:
    return not pc.match_substring_regex(cells, pattern).false_count

"""Find the Chinese words that jieba's dictionary lacks, such as names in the news.

Without its guesses, jieba leaves such a word in pieces. Pieces make a word if they keep occurring
together (cohesion), and next to many different neighbours (accessor variety).
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from peakflow.titles.algorithm.text.normalization import HAN
from peakflow.titles.algorithm.text.segmentation import STOP_WORDS

# A new word may be this long, which is enough for a foreign name. More would admit phrases.
_MOST_PIECES, _MOST_CHARACTERS = 5, 6
# Two uses make a word up to this length. A longer one needs three, as it is more often a phrase.
_SHORT_CHARACTERS = 4
# However a word is cut in two, it accounts for this share of the uses of its rarer half. Less
# would join words that often meet.
_COHESION = 0.6
# A string is part of something longer if one neighbour stands beside this share of its uses.
_BOUND_SHARE = 0.8

Pieces = tuple[str, ...]


def find_new_words(runs: Sequence[Sequence[str]], guesses: Counter[str]) -> set[str]:
    """Find new words in runs that are cut into pieces. `guesses` counts jieba's own guesses."""
    counts = Counter(piece for run in runs for piece in run)
    strings = Counter(tuple(run[start:end]) for run in runs for start, end in _spans(run))

    def count(pieces: Pieces) -> int:
        return counts[pieces[0]] if len(pieces) == 1 else strings[pieces]

    def is_cohesive(pieces: Pieces) -> bool:
        if guesses["".join(pieces)] >= _COHESION * count(pieces):
            return True
        rarer = (min(count(pieces[:at]), count(pieces[at:])) for at in range(1, len(pieces)))
        return count(pieces) >= _COHESION * max(rarer) and STOP_WORDS.isdisjoint(
            (pieces[0], pieces[-1])
        )

    candidates = {
        pieces
        for pieces, uses in strings.items()
        if uses > 1 + (len("".join(pieces)) > _SHORT_CHARACTERS)
        and min(map(len, pieces)) == 1
        and is_cohesive(pieces)
    }
    neighbors: dict[Pieces, Counter[tuple[int, str]]] = defaultdict(Counter)
    for run in runs:
        for start, end in _spans(run):
            if (pieces := tuple(run[start:end])) in candidates:
                sides = (-1, start - 1), (1, end)
                neighbors[pieces].update(
                    (side, _neighbor(run[at])) for side, at in sides if 0 <= at < len(run)
                )
    free = {
        pieces
        for pieces in candidates
        if max(neighbors[pieces].values(), default=0) < _BOUND_SHARE * strings[pieces]
    }
    return {"".join(pieces) for pieces in free if not _is_phrase(pieces, free, strings)}


def join_new_words(
    run: Sequence[str], words: Collection[str], initials: Collection[str]
) -> list[str]:
    """Join the pieces that make one of the words, the longest first, given their `initials`."""
    joined, start = [], 0
    while start < len(run):
        end = min(start + _MOST_PIECES, len(run)) if run[start][0] in initials else start + 1
        while end > start + 1 and "".join(run[start:end]) not in words:
            end -= 1
        joined.append("".join(run[start:end]))
        start = end
    return joined


def _spans(run: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each short string of two or more Chinese pieces."""
    lengths = [len(piece) if HAN.match(piece) else _MOST_CHARACTERS for piece in run]
    for start in range(len(run) - 1):
        for end in range(start + 2, min(start + _MOST_PIECES, len(run)) + 1):
            if sum(lengths[start:end]) > _MOST_CHARACTERS:
                break
            yield start, end


def _neighbor(piece: str) -> str:
    """All numbers count as one, so that a measure word (the 名 of 500名学生) starts no new word."""
    return "0" if piece[0].isdigit() else piece


def _is_phrase(pieces: Pieces, words: set[Pieces], strings: Counter[Pieces]) -> bool:
    """Tell whether the pieces hold a shorter word that is also used without the rest."""
    parts = (pieces[start:end] for start, end in _spans(pieces))
    return any(part in words and strings[part] > strings[pieces] for part in parts)

"""The headlines of a made-up Chinese news site."""

import tomllib
from dataclasses import dataclass, replace
from datetime import date
from importlib.resources import files
from string import Formatter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.samples.month import DAYS, creation_times, times_on

_REPEATED = 0.03  # the share of headlines that are reprints
_REPRINT_REACH = 50  # a reprint follows its original by fewer rows than this
_ROWS_PER_BLANK = 1000

_EVENTS_A_SECTION = 5
# The share of an event's headlines that end in a stock phrase of their section. If all did, a
# section's events would share half their words, and be one story.
_EVENT_TAILS = 0.4
_COURSE = (6, 14, 6, 3, 1)  # the attention that an event gets on each of its days
_TRICKLE = 0.7  # the daily attention for an event that runs all month
_LAST_BREAKS = np.array([0, 0, 1, 1])  # days ago, so that the last day has news to lead with


@dataclass(frozen=True)
class Section:
    """A news section. Its headlines join a lead and a tail, each filled in from a template."""

    name: str
    share: float
    leads: str
    tails: str
    words: dict[str, str]


_TEXTS = tomllib.loads(files("peakflow").joinpath("samples/headlines.toml").read_text("utf-8"))
SECTIONS = [Section(**each) for each in _TEXTS["sections"]]
SHARED_WORDS: dict[str, str] = _TEXTS["shared_words"]
EVENTS: dict[str, list[str]] = _TEXTS["events"]


def titles(rows: int, seed: int, last_day: date) -> pa.Table:
    """Generate id, title and created_at. Most titles are distinct; some are reprints or blank."""
    return labelled_titles(rows, seed, last_day).drop_columns("section")


def labelled_titles(rows: int, seed: int, last_day: date) -> pa.Table:
    """Generate the table of `titles`, with the section that each title was composed for."""
    random = np.random.default_rng(seed)
    counts = random.multinomial(rows, [section.share for section in SECTIONS])
    composed = pa.concat_arrays(
        [_headlines(each, count, random) for each, count in zip(SECTIONS, counts, strict=True)]
    )
    sections = pa.array([section.name for section in SECTIONS]).take(
        np.repeat(np.arange(len(SECTIONS)), counts)
    )
    order = random.permutation(rows)
    reprints = np.flatnonzero(random.random(rows) < _REPEATED)
    originals = reprints - random.integers(1, _REPRINT_REACH, len(reprints))
    order[reprints] = order[np.maximum(originals, 0)]
    blank = np.zeros(rows, bool)
    blank[random.choice(rows, rows // _ROWS_PER_BLANK, replace=False)] = True
    return pa.table(
        {
            "id": np.arange(1, rows + 1),
            "title": pc.if_else(blank, "", composed.take(order)),
            "created_at": creation_times(rows, last_day, random),
            "section": sections.take(order),
        }
    )


def news(rows: int, seed: int, last_day: date) -> pa.Table:
    """Generate id, title and created_at, where each title tells of one of a few dozen events.

    Most events break on a day of their own, peak on the next and then fade.
    """
    random, sections = np.random.default_rng(seed), {each.name: each for each in SECTIONS}
    events = [
        (name, own[turn]) for turn in range(_EVENTS_A_SECTION) for name, own in EVENTS.items()
    ]
    attention = _attention(len(events), running=len(EVENTS))
    counts = random.multinomial(rows, attention.ravel() / attention.sum()).reshape(attention.shape)
    composed = pa.concat_arrays(
        [
            _headlines(replace(sections[name], leads=leads), count, random, _EVENT_TAILS)
            for (name, leads), count in zip(events, counts.sum(axis=1), strict=True)
        ]
    )
    days_ago = np.repeat(np.tile(np.arange(DAYS)[::-1], len(events)), counts.ravel())
    times = times_on(last_day, days_ago, random)
    order = np.argsort(times)
    return pa.table(
        {"id": np.arange(1, rows + 1), "title": composed.take(order), "created_at": times[order]}
    )


def _attention(events: int, running: int) -> np.ndarray:
    """Return how much is written about each event on each day. The first few run all month."""
    attention = np.zeros((events, DAYS + len(_COURSE)))
    attention[:running] = _TRICKLE
    breaks = np.linspace(0, DAYS - 1, events - running - len(_LAST_BREAKS), endpoint=False)
    for event, day in enumerate([*breaks.astype(int), *(DAYS - 1 - _LAST_BREAKS)], running):
        attention[event, day : day + len(_COURSE)] = _COURSE
    return attention[:, :DAYS]


def _headlines(
    section: Section, count: int, random: np.random.Generator, tails: float = 1
) -> pa.Array:
    words = {slot: pa.array(text.split()) for slot, text in (SHARED_WORDS | section.words).items()}
    lead, tail = (_clauses(each, words, count, random) for each in (section.leads, section.tails))
    whole = pc.binary_join_element_wise(lead, tail, " ")
    return pc.if_else(np.arange(count) * tails % 1 < tails, whole, lead)


def _clauses(
    templates: str, words: dict[str, pa.Array], count: int, random: np.random.Generator
) -> pa.Array:
    choices = templates.split()
    counts = random.multinomial(count, np.full(len(choices), 1 / len(choices)))
    filled = [_fill(each, words, n, random) for each, n in zip(choices, counts, strict=True)]
    return pa.concat_arrays(filled).take(random.permutation(count))


def _fill(
    template: str, words: dict[str, pa.Array], count: int, random: np.random.Generator
) -> pa.Array:
    parts = [pa.repeat("", count)]  # a template may have no slot
    # A slot that occurs twice takes two different words: no team plays itself.
    picks: dict[str, np.ndarray] = {}
    for text, slot, _, _ in Formatter().parse(template):
        parts.append(text)
        if slot:
            size = len(words[slot])
            step = random.integers(slot in picks, size, size=count)
            picks[slot] = (picks.get(slot, 0) + step) % size
            parts.append(words[slot].take(picks[slot]))
    return pc.binary_join_element_wise(*parts, "")

"""Generated families of labelled points that are hard for density clustering.

Each family draws its sizes, shapes and gaps from the generator that it is given. Label 0 is noise,
which scores leave out. `TUNING` is for work on the method; `UNSEEN` is only for reporting.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

Labelled = tuple[np.ndarray, np.ndarray]
Family = Callable[[Generator], Labelled]


def _label(groups: list[np.ndarray]) -> Labelled:
    sizes = [len(group) for group in groups]
    return np.vstack(groups), np.repeat(np.arange(1, len(groups) + 1), sizes)


def _size(rng: Generator, least: int, most: int) -> int:
    return int(least * (most / least) ** rng.random())


def _polar(radius: np.ndarray | float, angle: np.ndarray) -> np.ndarray:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _box(rng: Generator, size: int, low: tuple, high: tuple) -> np.ndarray:
    return rng.uniform(low, high, (size, len(low)))


def _ball(rng: Generator, size: int, columns: int) -> np.ndarray:
    points = rng.normal(size=(size, columns))
    radius = rng.random((size, 1)) ** (1 / columns)
    return points * radius / np.linalg.norm(points, axis=1, keepdims=True)


def _places(rng: Generator, radii: np.ndarray, columns: int) -> np.ndarray:
    """Places for balls of these radii, each touching an earlier one and overlapping none."""
    places = np.zeros((1, columns))
    while (count := len(places)) < len(radii):
        anchor, step = rng.integers(count), rng.normal(size=columns)
        place = places[anchor] + step / np.linalg.norm(step) * (radii[anchor] + radii[count])
        if np.all(np.linalg.norm(places - place, axis=1) > 0.99 * (radii[:count] + radii[count])):
            places = np.vstack([places, place])
    return places


def with_noise(rng: Generator, labelled: Labelled, share: float) -> Labelled:
    points, labels = labelled
    size = int(share * len(points))
    noise = _box(rng, size, tuple(points.min(axis=0)), tuple(points.max(axis=0)))
    return np.vstack([points, noise]), np.append(labels, np.zeros(size, dtype=int))


def stripes(rng: Generator) -> Labelled:
    size, length = _size(rng, 300, 2000), rng.uniform(3, 20)
    pitch = 1 + rng.uniform(1.5, 5) * np.sqrt(length / size)
    rows = pitch * np.arange(rng.integers(2, 5))
    return _label([_box(rng, size, (0, y), (length, y + 1)) for y in rows])


def rings(rng: Generator) -> Labelled:
    size, blur = _size(rng, 250, 1500), rng.choice([0.005, 0.04, 0.1])
    radii = np.arange(1, rng.integers(3, 6))
    return _label([_polar(rng.normal(r, blur, size), rng.uniform(0, 7, size)) for r in radii])


def waves(rng: Generator) -> Labelled:
    size, blur, count = _size(rng, 150, 2000), rng.choice([0.01, 0.05, 0.1]), rng.integers(2, 6)
    x = rng.uniform(0, 10, (count, size))
    y = np.sin(x) + rng.normal(0, blur, x.shape) + 1.2 * np.arange(count)[:, None]
    return _label(list(np.stack([x, y], axis=2)))


def frames(rng: Generator) -> Labelled:
    """Dense squares inside the panes of a thin frame."""
    size, panes = _size(rng, 100, 600), rng.integers(2, 5)
    frame = _box(rng, 8 * size, (0, 0), (4 * panes + 0.4, 4.4))
    squares = [_box(rng, size, (4 * i + 1.3, 1.3), (4 * i + 3.1, 3.1)) for i in range(panes)]
    return _label([frame[(frame % 4 < 0.4).any(axis=1)], *squares])


def loops(rng: Generator) -> Labelled:
    """Thin circles side by side, each denser on one side."""
    radii = 3 ** rng.random(rng.integers(2, 7))
    blur, lean = rng.choice([0.002, 0.02, 0.06]), rng.uniform(0, 0.8)
    groups = []
    for place, radius in zip(_places(rng, 1.3 * radii, 2), radii, strict=True):
        angle = rng.vonmises(rng.uniform(-3, 3), lean, _size(rng, 200, 1000))
        groups.append(rng.normal(place + _polar(radius, angle), blur * radius))
    return _label(groups)


def bars(rng: Generator) -> Labelled:
    """Bars of one density, with very unequal lengths and gaps."""
    groups, top, spacing = [], 0.0, 1 / np.sqrt(density := _size(rng, 30, 150))
    for _ in range(rng.integers(3, 9)):
        length, width = _size(rng, 2, 16), rng.uniform(0.4, 1.2)
        groups.append(_box(rng, int(density * length * width), (0, top), (length, top + width)))
        top += width + spacing * 2 * 10 ** rng.random()
    return with_noise(rng, _label(groups), rng.choice([0, 0.05]))


def nested(rng: Generator) -> Labelled:
    """Far-apart sets of near blobs, each blob a group."""
    groups = []
    for far in _places(rng, rng.uniform(15, 60, rng.integers(2, 4)), 2):
        near = _places(rng, rng.uniform(2.3, 3.5, rng.integers(1, 5)), 2)
        groups += [rng.normal(far + place, 1, (_size(rng, 50, 400), 2)) for place in near]
    return _label(groups)


def small_tables(rng: Generator) -> Labelled:
    """A few hundred measurements, skewed and correlated within each group."""
    columns = _size(rng, 4, 30)
    groups = []
    for place in _places(rng, rng.uniform(2, 3.5, rng.integers(2, 6)), columns):
        mixing = rng.normal(size=(columns, columns)) / np.arange(1, columns + 1)[:, None] ** 0.7
        draw = rng.gamma(6, 6**-0.5, (_size(rng, 35, 200), columns)) - 6**0.5
        groups.append(place + draw @ mixing * rng.uniform(1.2, 2.2) / np.sqrt(columns))
    return _label(groups)


def specks(rng: Generator) -> Labelled:
    """Shapes, with a few tight clumps of outliers around them."""
    points, labels = (rings, waves, touching)[rng.integers(3)](rng)
    reach = np.ptp(points, axis=0).max()
    spots = points.mean(axis=0) + _polar(reach, rng.uniform(0, 7, rng.integers(2, 7)))
    clumps = np.vstack([rng.normal(s, reach / 80, (rng.integers(2, 12), 2)) for s in spots])
    return np.vstack([points, clumps]), np.append(labels, np.zeros(len(clumps), dtype=int))


def noisy_shapes(rng: Generator) -> Labelled:
    return with_noise(rng, (rings, waves, frames)[rng.integers(3)](rng), rng.uniform(0.03, 0.2))


def unequal_densities(rng: Generator) -> Labelled:
    spread = 10 ** rng.random(rng.integers(3, 8))
    places = _places(rng, rng.uniform(3, 4.5) * spread, rng.integers(2, 4))
    shapes = [(_size(rng, 80, 500), places.shape[1]) for _ in spread]
    return _label([rng.normal(*blob) for blob in zip(places, spread, shapes, strict=True)])


def unequal_sizes(rng: Generator) -> Labelled:
    places = _places(rng, rng.uniform(2.8, 6, rng.integers(3, 9)), rng.integers(2, 5))
    return _label([rng.normal(p, 1, (_size(rng, 25, 2000), len(p))) for p in places])


def touching(rng: Generator) -> Labelled:
    size = _size(rng, 60, 500)
    places = _places(rng, rng.uniform(1.8, 2.8, _size(rng, 2, 20)), 2)
    return _label([rng.normal(place, 1, (size, 2)) for place in places])


def stretched(rng: Generator) -> Labelled:
    columns = rng.integers(2, 5)
    places = _places(rng, rng.uniform(2.2, 3.5, rng.integers(2, 7)), columns)
    groups = []
    for place in places:
        turn = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
        blob = rng.normal(size=(_size(rng, 50, 400), columns)) * rng.uniform(0.25, 1.5, columns)
        groups.append(place + blob @ turn)
    return _label(groups)


def one_group(rng: Generator) -> Labelled:
    shape = (_size(rng, 100, 5000), _size(rng, 2, 12))
    draw = (rng.normal, rng.uniform, rng.exponential)[rng.integers(3)]
    return _label([draw(size=shape) * rng.uniform(0.4, 1, shape[1])])


def many_columns(rng: Generator) -> Labelled:
    columns = rng.integers(10, 61)
    places = _places(rng, rng.uniform(2.2, 4.5, rng.integers(2, 9)), columns)
    return _label(
        [rng.normal(p, rng.uniform(0.7, 1.2), (_size(rng, 60, 400), columns)) for p in places]
    )


def few_rows(rng: Generator) -> Labelled:
    places = _places(rng, rng.uniform(5, 12, rng.integers(2, 5)), rng.integers(2, 5))
    return _label([rng.normal(p, 1, (_size(rng, 3, 14), len(p))) for p in places])


def rounded(rng: Generator) -> Labelled:
    """Many rows on a coarse lattice, so that most are equal to others."""
    places = _places(rng, rng.uniform(2.2, 3.5, rng.integers(1, 6)), rng.integers(2, 4))
    points, labels = _label([rng.normal(p, 1, (_size(rng, 500, 8000), len(p))) for p in places])
    return np.round(points / rng.uniform(0.2, 0.8)), labels


def spirals(rng: Generator) -> Labelled:
    size, arms = _size(rng, 300, 1500), rng.integers(2, 4)
    along = 9 * np.sqrt(rng.uniform(0.05, 1, (arms, size)))
    curves = [_polar(t, t + 2 * np.pi * arm / arms) for arm, t in enumerate(along)]
    return _label([rng.normal(curve, rng.uniform(0.03, 0.25)) for curve in curves])


def tiles(rng: Generator) -> Labelled:
    side, width = rng.integers(2, 4), rng.uniform(0.7, 0.85)
    corners = np.ndindex(side, side)
    return _label([_box(rng, _size(rng, 200, 700), c, tuple(np.add(c, width))) for c in corners])


def shells(rng: Generator) -> Labelled:
    """A sphere around a few small blobs."""
    sphere = rng.normal(size=(_size(rng, 600, 3000), 3))
    sphere *= rng.normal(10, 0.3, (len(sphere), 1)) / np.linalg.norm(sphere, axis=1)[:, None]
    places = 3.5 * np.eye(3)[: rng.integers(1, 4)]
    return _label([sphere, *(rng.normal(p, 0.7, (_size(rng, 100, 800), 3)) for p in places)])


def noisy_moons(rng: Generator) -> Labelled:
    size, blur = _size(rng, 150, 1500), rng.uniform(0.04, 0.12)
    upper, lower = (_polar(1, rng.uniform(0, np.pi, size)) for _ in range(2))
    moons = _label([rng.normal(upper, blur), rng.normal((1, 0.5) - lower, blur)])
    return with_noise(rng, moons, rng.uniform(0.02, 0.2))


def unequal_discs(rng: Generator) -> Labelled:
    radii = 6 ** rng.random(rng.integers(3, 8))
    discs = zip(_places(rng, 1.25 * radii, 2), radii, strict=True)
    return _label([place + r * _ball(rng, _size(rng, 60, 1200), 2) for place, r in discs])


def heavy_tails(rng: Generator) -> Labelled:
    places = _places(rng, rng.uniform(2.5, 4.5, rng.integers(2, 10)), rng.integers(2, 6))
    return _label([p + rng.standard_t(3, (_size(rng, 100, 600), len(p))) for p in places])


def one_ball(rng: Generator) -> Labelled:
    return _label([_ball(rng, _size(rng, 100, 5000), _size(rng, 2, 20))])


def curved_sheets(rng: Generator) -> Labelled:
    """Groups of 3 to 5 columns, bent into 10 to 60."""
    inner, columns = rng.integers(3, 6), rng.integers(10, 61)
    places = _places(rng, rng.uniform(2.2, 3.5, rng.integers(2, 9)), inner)
    points, labels = _label([rng.normal(p, 1, (_size(rng, 80, 400), inner)) for p in places])
    bent = np.sin(points @ rng.normal(0, 0.25, (inner, columns)) + rng.uniform(0, 7, columns))
    return rng.normal(bent, 0.15), labels


def large_blobs(rng: Generator, size: int) -> Labelled:
    """Many rows of 4 columns. The last group stands apart and has 0.5% of them."""
    count = rng.integers(3, 9)
    shares = np.append(0.995 * rng.dirichlet(np.full(count, 4)), 0.005)
    places = _places(rng, np.append(rng.uniform(2.2, 3.5, count), 8), 4)
    sizes = (shares * size).round().astype(int)
    return _label([rng.normal(p, 1, (n, 4)) for p, n in zip(places, sizes, strict=True)])


TUNING: list[Family] = [
    stripes,
    rings,
    waves,
    frames,
    loops,
    bars,
    nested,
    small_tables,
    specks,
    noisy_shapes,
    unequal_densities,
    unequal_sizes,
    touching,
    stretched,
    one_group,
    many_columns,
    few_rows,
    rounded,
]
UNSEEN: list[Family] = [
    spirals,
    tiles,
    shells,
    noisy_moons,
    unequal_discs,
    heavy_tails,
    one_ball,
    curved_sheets,
]


def draws(family: Family, count: int) -> Iterator[Labelled]:
    """The family's first `count` sets, the same on every run."""
    for seed in range(count):
        yield family(np.random.default_rng([seed, *family.__name__.encode()]))

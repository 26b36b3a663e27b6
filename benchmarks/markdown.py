"""Tables for the docs."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def verdict(value: float, *, most: float | None = None, least: float | None = None) -> str:
    """A ratio beside its target."""
    if most is not None:
        return f"{value:.2f} (at most {most:g}: {'met' if value <= most else '**missed**'})"
    assert least is not None
    return f"{value:.1f} (at least {least:g}: {'met' if value >= least else '**missed**'})"

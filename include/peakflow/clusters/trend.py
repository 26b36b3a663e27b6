"""Whether a cluster is rising or falling, beyond what chance and the table's own growth explain.

Of a cluster's rows on two days, chance would give each day a part in proportion to that day's
total. The test is the normal approximation to that binomial, so 3 to 4 is steady and 9 to 34 is
rising. Each function takes numbers or SQL expressions, so the views and the report share it.
"""

from typing import Any

# The chi-squared value for p = 0.01. With less, a few of 150 topics would rise each night by
# chance.
_SIGNIFICANT = 6.63
# The smallest change of share that is reported, since in a large table any change is significant.
_LEAST_FACTOR = 1.2


def is_rising(size: Any, previous_size: Any, total: Any, previous_total: Any) -> Any:
    now, before = 1.0 * size * previous_total, 1.0 * previous_size * total
    variance = 1.0 * (size + previous_size) * total * previous_total
    is_significant = (now - before) * (now - before) > _SIGNIFICANT * variance
    return (size > previous_size) & (now >= _LEAST_FACTOR * before) & is_significant


def is_falling(size: Any, previous_size: Any, total: Any, previous_total: Any) -> Any:
    return is_rising(previous_size, size, previous_total, total)

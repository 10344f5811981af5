"""Showing figures, rounded the safe way."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal


def percent(rate: float) -> str:
    """Show a rate to three figures or so.

    >>> percent(0.15234), percent(0.00142)
    ('15.2%', '0.14%')
    """
    return f"{100 * rate:.{_decimals(rate)}f}%"


def percent_up(bound: float) -> str:
    """Show an upper bound, never below its value.

    >>> percent_up(0.15201)
    '15.3%'
    """
    step = Decimal(10) ** -_decimals(bound)
    return f"{(100 * Decimal(bound)).quantize(step, ROUND_CEILING):f}%"


def rounded_up(bound: float) -> float:
    """Round up to six decimals, which is as many as tables show."""
    return math.ceil(bound * 1e6) / 1e6


def confidence(delta: float) -> str:
    """Show 1 - δ, never above its value.

    >>> confidence(0.05), confidence(1e-5), confidence(1 / 3)
    ('95%', '99.999%', '66.666%')
    """
    level = 100 * (1 - Decimal(repr(delta)))
    step = Decimal(10) ** max(min(-3, math.floor(math.log10(delta)) + 1), -20)
    return f"{min(level, 100 - step).quantize(step, ROUND_FLOOR).normalize():f}%"


def _decimals(rate: float) -> int:
    return 1 if rate <= 0 or rate >= 0.01 else min(-math.floor(math.log10(rate)) - 1, 6)

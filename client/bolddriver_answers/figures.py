"""Writes numbers for people, in the command line's tables, the report and the service's messages.

The dashboard follows the same rules, in `lib/format.js`.
"""

DIGITS = 4
"""A number is usually rounded to this many significant digits."""
MOST_DIGITS = 15
"""A float has this many reliable digits. A number with more before its point is written with an exponent."""


def figure(value: float, digits: int = DIGITS) -> str:
    """Rounds a number to so many significant digits, but keeps all of those before its point.

    Example:
        >>> figure(0.123456), figure(2501792776.4)
        ('0.1235', '2,501,792,776')
    """
    is_long = 10 ** (digits - 1) <= abs(value) < 10**MOST_DIGITS
    return f"{value:,.0f}" if is_long else f"{value:,.{digits}g}"


def figures_apart(first: float, second: float, digits: int = DIGITS) -> tuple[str, str]:
    """Writes two numbers, such as an interval's ends, with more digits if they would otherwise look equal.

    Example:
        >>> figures_apart(1013.21, 1013.38)
        ('1,013.2', '1,013.4')
    """
    differing = (n for n in range(digits, MOST_DIGITS + 1) if figure(first, n) != figure(second, n))
    enough = next(differing, digits)
    return figure(first, enough), figure(second, enough)

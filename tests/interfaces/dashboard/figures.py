"""Numbers as the dashboard writes them. Python would round a half to the even digit."""

from decimal import ROUND_HALF_UP, Context, Decimal


def percent(share):
    return f"{Decimal(100 * share).quantize(Decimal('0.1'), ROUND_HALF_UP)}%"


def number(value, digits=4):
    return f"{Context(digits, ROUND_HALF_UP).create_decimal(str(value)).normalize():,f}"

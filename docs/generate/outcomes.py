"""Writes docs/outcomes.md from the enumerations of the ways in which a job ends."""

from bolddriver_answers.outcomes import ErrorCode, StopReason

from .markdown import document, one_line, table


def page() -> str:
    """Writes a table of stop reasons and one of error codes."""
    blocks = []
    for field, outcomes in (("stop_reason", StopReason), ("error.code", ErrorCode)):
        rows = [(f"`{outcome}`", outcome.meaning) for outcome in outcomes]
        blocks += [one_line(outcomes.__doc__), table((f"`{field}`", "meaning"), rows)]
    return document("How a job ends", *blocks)

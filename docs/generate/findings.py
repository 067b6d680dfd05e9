"""Writes docs/findings.md from the enumerations of the findings' codes."""

from bolddriver_models.core.findings import AliasFinding, HeldOutFinding, InputFinding, TrainingFinding
from bolddriver_tables.findings import ReaderFinding

from .markdown import document, one_line, table

INTRODUCTION = """\
Data sets, jobs, sweeps, models, predictions, evaluations and promotions have `findings`, each `{code, level,
column, detail}`. A `code` is stable. A `warning` means that the result
may mislead, and ordinary good input gets none."""


def page() -> str:
    """Writes a table for each enumeration, under its docstring."""
    blocks = []
    for codes in (ReaderFinding, TrainingFinding, InputFinding, HeldOutFinding, AliasFinding):
        rows = [(f"`{code}`", code.level, code.meaning, code.remedy) for code in codes]
        blocks.append(f"## {one_line(codes.__doc__).rstrip('.')}")
        blocks.append(table(("`code`", "level", "meaning", "what to do"), rows))
    return document("Findings", INTRODUCTION, *blocks)

"""Keeps the cells of single training rows out of a report, which is made to be passed on as a download is."""

import re
from typing import get_args

from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Task
from bolddriver_models.core.findings import TrainingFinding
from bolddriver_models.export.rare_values import PublicModel
from bolddriver_models.serving.stored import StoredModel
from bolddriver_tables.options import Description
from bolddriver_tables.wording import quote

QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*\1""")
"""This matches a string as `repr` writes it. An apostrophe follows a letter, and so starts none."""
FIRST_TO_LAST_QUOTE = re.compile(r"""(?<!\w)['"].*['"]""", re.DOTALL)


class Discretion:
    """Tells what a report may spell out: the names of columns and classes, and the common categories."""

    def __init__(self, model: StoredModel, description: Description) -> None:
        self._ranks: dict[str, set[int]] = {}
        self._names = {column.name for column in description.columns} | {*get_args(Task)}
        self._names |= {str(label) for label in model.card.classes or ()}
        self._names |= {str(value) for pair in (model.card.labels or {}).values() for value in pair}
        for code, public in zip(model.encoding.inputs, PublicModel(model).encoding.inputs, strict=True):
            if code.category and public.category:
                # The downloads list a rare category by its hash, so only the common ones are in both.
                common = code.category.ranks.keys() & public.category.ranks.keys()
                self._ranks[code.column] = {code.category.ranks[category] for category in common}

    def may_spell(self, column: str, rank: int) -> bool:
        """Tells whether the downloads spell out the category of this rank."""
        return rank in self._ranks[column]

    def reword(self, findings: list[Finding]) -> list[Finding]:
        """Gives the findings without the cells that they quote as examples."""
        allowed = {write(name) for name in self._names for write in (repr, quote)}

        def detail(finding: Finding) -> str:
            if finding.code == TrainingFinding.HUGE_TARGETS:
                return "A few rows have a target far beyond all others. They dominate the RMSE."
            # A cell may hold quotes itself, so all between the first and the last unknown one is hidden.
            text = finding.detail
            masked = QUOTED.sub(lambda each: "_" * len(each[0]) if each[0] in allowed else each[0], text)
            cells = FIRST_TO_LAST_QUOTE.search(masked)
            return f"{text[: cells.start()]}[…]{text[cells.end() :]}" if cells else text

        return [finding.model_copy(update={"detail": detail(finding)}) for finding in findings]

"""What the product decided or noticed, in a form that both people and scripts can act on.

Each package lists its codes in an enum of its own that extends `FindingCode`, and the manual's tables are
generated from those:

    class TrainingFinding(FindingCode):
        LEAK = "leak", "warning", "One input gives the target away.", "Leave it out of `inputs`."

    TrainingFinding.LEAK.finding("Column 'total' gives the target away.", column="total")
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Level = Literal["info", "warning"]


class Finding(BaseModel):
    """One thing that was decided or noticed."""

    model_config = ConfigDict(frozen=True)

    code: str = Field(description="A stable name for this kind of finding.")
    level: Level = Field(description="A `warning` means that the result may mislead.")
    column: str | None = Field(default=None, description="The column that it is about, if it is about one.")
    detail: str = Field(description="The finding as a sentence for people.")


class FindingCode(StrEnum):
    """A kind of finding. Its value is the code. Ordinary good input must get no `warning`."""

    level: Level
    meaning: str
    remedy: str

    def __new__(cls, code: str, level: Level, meaning: str, remedy: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        member.level = level
        member.meaning = meaning
        member.remedy = remedy
        return member

    def finding(self, detail: str, column: str | None = None) -> Finding:
        return Finding(code=self.value, level=self.level, column=column, detail=detail)

    @classmethod
    def markdown(cls) -> str:
        """The manual's table of these codes."""
        rows = [f"| `{code}` | {code.level} | {code.meaning} | {code.remedy} |" for code in cls]
        return "\n".join(["| code | level | meaning | what to do |", "|---|---|---|---|", *rows])


def sentences(findings: Iterable[Finding]) -> list[str]:
    """The `notes` that stand beside these `findings`."""
    return [finding.detail for finding in findings]

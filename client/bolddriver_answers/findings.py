"""What the service decided or noticed, in a form that both people and scripts can act on."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import Field

from .base import Answer

Level = Literal["info", "warning"]

# Only a message that repeats a huge name or value comes near this many characters.
LONGEST_MESSAGE = 2000


class Finding(Answer):
    """One thing that was decided or noticed."""

    code: str
    """A stable name for this kind of finding."""
    level: Level
    """A `warning` means that the result may mislead."""
    column: str | None = None
    """The column that it is about, if it is about one."""
    detail: str
    """The finding as a sentence for people."""


class Noted(Answer):
    """An answer that comes with findings."""

    findings: list[Finding] = Field(default=[], repr=False)

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "warning"]


class FindingCode(StrEnum):
    """A kind of finding. Each package lists its own, and the manual's tables are written from those.

    Ordinary good input must get no `warning`.
    """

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
        return Finding(code=self.value, level=self.level, column=column, detail=abridge(detail))


def abridge(message: str, longest: int = LONGEST_MESSAGE) -> str:
    """Cut the middle out of a message that quotes something huge. The end stays, for the advice is there."""
    if len(message) <= longest:
        return message
    return f"{message[: longest // 2]}...{message[-(longest // 2) :]}"

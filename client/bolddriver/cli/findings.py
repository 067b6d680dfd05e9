"""Decides which findings a command shows, and whether a warning ends it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import typer

from bolddriver_answers.findings import Finding

from .failures import Exit
from .output import tell

Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", help="Show every finding, not just the weighty ones.")
]
FailOnWarning = Annotated[
    bool, typer.Option("--fail-on-warning", help="After a warning, save nothing and exit with 5.")
]
ALWAYS_SHOWN = ("task", "new_columns", "new_entities", "lookup")
"""These findings are no warnings, since they are mostly right. But a wrong one spoils the model unseen, or
changes what its score means. And whoever saves a model must hear that it holds targets."""


@dataclass(frozen=True)
class Reporter:
    """Prints findings on standard error, as `--verbose` and `--fail-on-warning` ask."""

    verbose: bool = False
    fails_on_warning: bool = False

    def report(self, findings: Iterable[Finding]) -> None:
        """Prints each finding once. If one is a warning, it may end the command."""
        distinct = {finding.detail: finding for finding in findings}.values()
        warnings = [finding for finding in distinct if finding.level == "warning"]
        for finding in distinct:
            if finding.level == "warning":
                tell(f"Warning ({finding.code}): {finding.detail}", "yellow")
            elif self.verbose or finding.code in ALWAYS_SHOWN:
                tell(f"Note: {finding.detail}")
        if warnings and self.fails_on_warning:
            raise typer.Exit(Exit.WARNED)


report_all = Reporter(verbose=True).report

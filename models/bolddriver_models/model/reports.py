"""What a finished job leaves behind."""

from bolddriver_answers.findings import Finding
from bolddriver_answers.models import ModelFacts
from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Result

from ..core.settings import Report
from ..spec.job import Spec


class ModelCard(ModelFacts):
    spec: Spec


class JobReport(Report):
    card: ModelCard
    result: Result
    stop_reason: StopReason
    findings: list[Finding]
    records: dict[str, bytes]
    """Files that tell of single rows, and so are in no download."""


class Trained(JobReport):
    files: dict[str, bytes]
    """The downloads by format, and the files that only `StoredModel` reads."""

"""What a finished job leaves behind."""

from itertools import islice

from pydantic import InstanceOf

from bolddriver_answers.findings import Finding
from bolddriver_answers.models import DescribedInput, ModelFacts
from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Result

from ..core.settings import Report
from ..data.categories import GAP
from ..data.columns.base import ColumnCode
from ..spec.job import Spec
from .formula import Formula


def describe_input(code: ColumnCode) -> DescribedInput:
    categories = None
    if code.type == "category" and code.category:
        commonest = islice(code.category.ranks, code.category.one_hot)
        categories = [category for category in commonest if category != GAP]
    return DescribedInput(**dict(code), categories=categories)


class ModelCard(ModelFacts):
    spec: Spec


class JobReport(Report):
    card: ModelCard
    formula: InstanceOf[Formula]
    result: Result
    stop_reason: StopReason
    findings: list[Finding]
    records: dict[str, bytes]
    """Files that tell of single rows, and so are in no download."""


class Trained(JobReport):
    files: dict[str, bytes]
    """What `StoredModel` reads. The downloads are made from these later."""

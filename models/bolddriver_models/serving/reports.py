"""What a finished job hands to the store: the model's card, its files, and the account of its training."""

from itertools import islice

from pydantic import Field

from bolddriver_answers.findings import Finding
from bolddriver_answers.models import DescribedInput, ModelFacts
from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Result
from bolddriver_tables.options import Description

from ..core.settings import Report
from ..encoding.categories import GAP
from ..encoding.columns.base import ColumnCode
from ..spec.job import Spec

ROWS_ERASED = (
    "What this model kept of its training rows was erased, when a data set that it learned from was deleted."
)


def describe_input(code: ColumnCode) -> DescribedInput:
    """Describe an input column for the model's card. A category lists the values that are one-hot encoded."""
    categories = None
    if code.type == "category" and code.category:
        commonest = islice(code.category.ranks, code.category.one_hot)
        categories = [category for category in commonest if category != GAP]
    return DescribedInput(**dict(code), categories=categories)


class ModelCard(ModelFacts):
    """What is known of a model without opening its files: its inputs, its scores and its job's spec."""

    spec: Spec


class InheritedSource(Report):
    """A data set that an earlier model learned from, where this model continues that one by `init_from`."""

    dataset_id: str
    sha256: str | None
    """The checksum of its file. The oldest releases did not record that."""


class ModelRecord(Report):
    """What is stored of a model apart from its files. Its ids are those of the server that trained it."""

    job_id: str
    card: ModelCard
    findings: list[Finding]
    description: Description
    """This describes its training table."""
    dataset_name: str | None
    inherited_sources: list[InheritedSource] = Field(default_factory=list)
    """A bundle lists these, so that erasing their rows reaches the model on its new server too."""


class JobReport(Report):
    """A finished job's model, as it is stored, and the account of its training."""

    card: ModelCard
    files: dict[str, bytes]
    """The files that `StoredModel` reads, by name. The downloads are made from them later."""
    result: Result
    stop_reason: StopReason
    findings: list[Finding]


def why_none_held_out(card: ModelCard) -> str:
    """Explain to the user why a model has no held-out predictions, and so no curves or intervals."""
    if card.rows_erased:
        return f"{ROWS_ERASED} So it has no held-out predictions. Evaluate it on other rows, or train again."
    if card.metrics.validation:
        return "This model is from bolddriver 0.1.0, which kept no held-out predictions. Train it again."
    if card.spec.validation:
        # The job went on from an earlier model, and rows that one trained on cannot be held out.
        return "This model has no held-out rows, since too few were new to the model in `init_from`."
    return "This model has no held-out rows. Train it with `validation`."

"""The Python client. It knows the service by its HTTP API alone."""

from bolddriver_answers.aliases import Alias
from bolddriver_answers.cleaning import Erasure, Pruning
from bolddriver_answers.curves import Curves
from bolddriver_answers.datasets import Dataset
from bolddriver_answers.drift import Drift
from bolddriver_answers.effects import Effect
from bolddriver_answers.findings import Finding
from bolddriver_answers.keys import Access, Key
from bolddriver_answers.models import Model
from bolddriver_answers.rankings import Rankings
from bolddriver_answers.results import Epoch, Evaluation, Metrics, Segments
from bolddriver_answers.sweeps import Sweep, Trial
from bolddriver_answers.work import Job

from .client import Client
from .errors import (
    ApiError,
    BolddriverError,
    BolddriverWarning,
    BreaksCallers,
    NotBetter,
    NotInstalled,
    Unreachable,
    WorkFailed,
)

__all__ = [
    "Access",
    "Alias",
    "ApiError",
    "BolddriverError",
    "BolddriverWarning",
    "BreaksCallers",
    "Client",
    "Curves",
    "Dataset",
    "Drift",
    "Effect",
    "Epoch",
    "Erasure",
    "Evaluation",
    "Finding",
    "Job",
    "Key",
    "Metrics",
    "Model",
    "NotBetter",
    "NotInstalled",
    "Pruning",
    "Rankings",
    "Segments",
    "Sweep",
    "Trial",
    "Unreachable",
    "WorkFailed",
]

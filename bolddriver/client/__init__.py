"""The Python client. It knows the service by its HTTP API alone."""

from .answers import Dataset, Epoch, Job, Metrics, Model, Sweep, Trial
from .client import Client
from .errors import ApiError, BolddriverError, BolddriverWarning, Unreachable, WorkFailed

__all__ = [
    "ApiError",
    "BolddriverError",
    "BolddriverWarning",
    "Client",
    "Dataset",
    "Epoch",
    "Job",
    "Metrics",
    "Model",
    "Sweep",
    "Trial",
    "Unreachable",
    "WorkFailed",
]

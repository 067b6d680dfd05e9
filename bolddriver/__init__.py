"""A self-hosted service that trains feed-forward networks on tables, and its Python client."""

from .client import (
    ApiError,
    BolddriverError,
    BolddriverWarning,
    Client,
    Dataset,
    Epoch,
    Job,
    Metrics,
    Model,
    Sweep,
    Trial,
    Unreachable,
    WorkFailed,
)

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

"""The job spec as Pydantic classes. They import no numerics, so that the API can check a job."""

from .base import SpecError
from .job import Spec

__all__ = ["Spec", "SpecError"]

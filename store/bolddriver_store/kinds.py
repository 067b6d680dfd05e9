"""What the API hands to a worker, and gets back, for each kind of work."""

from pydantic import BaseModel

from bolddriver_models.results import Result
from bolddriver_models.spec import Spec
from bolddriver_models.surface_spec import SurfaceRequest


class JobRequest(BaseModel):
    spec: Spec
    reading_id: str
    validation_reading_id: str | None


class JobResult(BaseModel):
    stop_reason: str
    result: Result


class SurfaceOrder(BaseModel):
    """Its result is a `Surface`."""

    surface: SurfaceRequest
    reading_id: str

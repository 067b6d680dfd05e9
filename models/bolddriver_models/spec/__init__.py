"""The settings that people post: for a job, a sweep or an error surface.

A job's settings take three forms in turn:

1. A `JobRequest` holds what the person set, and None for the rest.
2. A `Spec` has every field filled in, by one of the `recipes`. It is what is stored and shown.
3. `Hyperparameters` are what the engine trains with. Only they ever hold tensors.

The docstrings of the classes and fields here are published: they become the descriptions in the OpenAPI
document, in the dashboard's form and in docs/spec.md. So write them for the service's users.
"""

from .job import Spec
from .request import JobRequest

__all__ = ["JobRequest", "Spec"]

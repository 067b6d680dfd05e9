"""What people ask for. A job goes through three types.

A `JobRequest` holds what the person set, and None for the rest. A recipe resolves it to a `Spec`, in which
every field has its true value. That gives the engine its `Hyperparameters`, which alone ever hold tensors.
"""

from .job import Spec
from .request import JobRequest

__all__ = ["JobRequest", "Spec"]

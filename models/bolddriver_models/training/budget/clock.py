from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Clock:
    """In seconds."""

    budget: float
    used: Callable[[], float]
    reserve: float = 0.0
    """What is kept back, to judge and publish the model."""
    used_earlier: float = 0.0
    """By the attempts before this one."""

    @property
    def left(self) -> float:
        return self.budget - self.reserve - self.used()

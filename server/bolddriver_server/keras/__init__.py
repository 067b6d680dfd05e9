"""The classes that users import from `bolddriver.keras`. They live here because they need Keras."""

from .bold_driver import BoldDriver
from .optimizers import Langevin, LocalRates, Manhattan, Quickprop, RProp

__all__ = ["BoldDriver", "Langevin", "LocalRates", "Manhattan", "Quickprop", "RProp"]

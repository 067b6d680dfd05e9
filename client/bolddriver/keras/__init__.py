"""The classic methods for your own `model.fit`. They run the very rules that the service trains with."""

from ..client.installed import require_server

require_server("`bolddriver.keras`")

from .bold_driver import BoldDriver
from .optimizers import Langevin, LocalRates, Manhattan, Quickprop, RProp

__all__ = ["BoldDriver", "Langevin", "LocalRates", "Manhattan", "Quickprop", "RProp"]

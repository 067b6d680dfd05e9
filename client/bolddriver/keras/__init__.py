"""The classic training methods, as optimizers and a callback for your own `model.fit`.

They run the very update rules that the service trains with. So they need the whole of bolddriver to be
installed, and not just its client.
"""

from ..client.installed import require_server

require_server("`bolddriver.keras`")

from bolddriver_server.keras import BoldDriver, Langevin, LocalRates, Manhattan, Quickprop, RProp

__all__ = ["BoldDriver", "Langevin", "LocalRates", "Manhattan", "Quickprop", "RProp"]

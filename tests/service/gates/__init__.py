from pathlib import Path

PHASES = ("prepare", "compile", "train", "export")


class Gates:
    """Keeps the workers that were started with `env` from leaving a phase."""

    def __init__(self, folder):
        self._folder = folder
        self.env = {"PYTHONPATH": str(Path(__file__).parent), "TEST_GATES": str(folder)}

    def hold(self, *phases):
        """Closes these, and then opens all others."""
        for phase in phases:
            (self._folder / phase).touch()
        for phase in set(PHASES) - set(phases):
            (self._folder / phase).unlink(missing_ok=True)

    def open(self):
        self.hold()

"""The defaults for cascade correlation (Fahlman and Lebiere, 1990).

A cascade starts with no hidden units and adds them one at a time. It alternates between two short phases,
both on the full batch: training the output weights, and training candidates for the next unit. Epochs are
counted through all phases, which is why the default epochs and patience are so large.
"""

from ..spec import Spec
from ..spec.job import BatchSize
from ..spec.networks import Cascade
from .base import Recipe
from .conflicts import allow_only_callbacks, refuse_if


class CascadeRecipe(Recipe):
    """Overrides those defaults of the textbook recipe that do not suit a cascade."""

    class_output = "sigmoid"
    input_scaling = "standard"

    def default_optimizer_type(self) -> str:
        return "rprop"

    def default_network(self) -> Cascade:
        return Cascade(output=self.output, members=1)

    def default_batch_size(self) -> BatchSize:
        return "full"

    def default_epochs(self) -> int:
        return 20_000

    def default_patience(self) -> int:
        return 400  # It takes about so many epochs to add four units.

    def default_calibrate(self) -> bool:
        return False

    def check(self, spec: Spec) -> None:
        """Refuses other optimizers, more than one network, and callbacks that change the learning rate."""
        refuse_if(
            spec.optimizer.type not in ("rprop", "quickprop"),
            "/optimizer/type",
            f"A cascade trains with `rprop` or `quickprop`, not `{spec.optimizer.type}`.",
        )
        refuse_if(
            spec.network_count > 1,
            "/validation/folds" if spec.folds > 1 else "/network/members",
            "Cascades grow to different sizes, so several cannot train as one. Validate with `fraction`.",
        )
        allow_only_callbacks(spec, ("early_stopping", "time_limit"), "A cascade runs many short phases")

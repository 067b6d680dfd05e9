"""What a person posts to start a job: a spec in which nearly every field may be left out.

The nested parts of a request, such as its `network`, are not written by hand. `partial` derives each from the
spec's class by making its fields optional, so the two cannot drift apart. `partial_one_of` does so for a
choice of classes that a `type` tells apart. `validated_as` lets Pydantic check against the derived class,
while mypy sees only `Partial`.

None means "not set" in every field but `validation`, where it means "hold no rows out". `not_set()` is a
default of None that the published schema does not show.
"""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from bolddriver_answers.models import Task

from ..core.partial import Partial, not_set, partial, partial_one_of
from ..core.settings import FailsFast, validated_as
from ..methods.callbacks import CALLBACKS
from ..methods.optimizers import OPTIMIZERS
from .job import (
    BatchSize,
    Columns,
    Epochs,
    JobFields,
    LossName,
    Monotone,
    Regularization,
    Scaling,
    Validation,
    Varied,
)
from .networks import NETWORKS

UNTYPED_OPTIMIZERS = ("adam", "muon")
"""The optimizers whose fields a request may set without giving a `type`, to adjust the recipe's choice."""

ScalingRequest = Annotated[Partial, validated_as(partial(Scaling))]
NetworkRequest = Annotated[Partial, validated_as(partial_one_of(NETWORKS, untyped=("tabular", "mlp")))]
OptimizerRequest = Annotated[Partial, validated_as(partial_one_of(OPTIMIZERS, untyped=UNTYPED_OPTIMIZERS))]
RegularizationRequest = Annotated[Partial, validated_as(partial(Regularization))]
CallbackRequest = Annotated[Partial, validated_as(partial_one_of(CALLBACKS))]
WebhookUrl = Annotated[str, Field(max_length=2000)]

LEFT_OUT = Validation()
"""The value of a `validation` that was left out. It equals a posted `{}`, so compare it with `is`."""


class JobRequest(JobFields):
    """What to train. Only `dataset_id` and `target` are required; a recipe fills in the rest."""

    model_config = ConfigDict(title="Spec")

    inputs: Annotated[Columns, Field(min_length=1)] | None = not_set()
    """The columns to learn from. It overrules every guess, such as that a column is an id."""
    task: Task | None = not_set()
    """When left out, it is inferred from the target's values."""
    monotone: Monotone | None = not_set()
    """Number or date inputs, each with `increasing` or `decreasing`. The prediction never goes the other way
    as such an input grows. For two classes that is the second one's probability."""
    # The mark tells the dashboard's form to offer null here, beside leaving the field out.
    validation: Validation | None = Field(
        default_factory=lambda: LEFT_OUT, json_schema_extra={"x-null-is-a-choice": True}
    )
    """Which rows are held out to score the model. `null` trains on every row."""
    scaling: ScalingRequest | None = not_set()
    network: NetworkRequest | None = not_set()
    loss: LossName | None = not_set()
    optimizer: OptimizerRequest | None = not_set()
    regularization: RegularizationRequest | None = not_set()
    callbacks: FailsFast[tuple[CallbackRequest, ...]] | None = not_set()
    """For a `tabular` network these change or join the recipe's callbacks. For other networks they replace
    them. `[]` means none."""
    epochs: Epochs | None = not_set()
    """The most epochs to run. A callback may stop the training sooner."""
    first_epochs: Epochs | None = not_set()
    """Begin with a round of so many epochs. While the validation loss is still falling at a round's
    end, train afresh for three times as long, within `epochs` in all. With 0 there is one round. The
    `tabular` recipe sets it, unless you set `epochs`, or a callback other than `time_limit`.
    """
    adapt_weight_decay: bool | None = not_set()
    """Lower the weight decay in each longer round, most of all if the networks hardly overfit. When left
    out, it is true unless you set the weight decay.
    """
    batch_size: BatchSize | None = not_set()
    """The rows in each step of training. `full` takes them all."""
    webhook_url: WebhookUrl | None = None
    """This URL is called when the job ends. It may hold a token, so the resolved spec lacks it."""
    calibrate: bool | None = not_set()
    """Scale a classifier's logits, if its held-out rows show that the probabilities gain by it."""
    trend: bool | None = not_set()
    """Follow a steady trend in a regression's target past the last time in `validation.order_by`, if that
    predicts the latest rows better. The `tabular` recipe does so by default."""
    vary: Varied | None = not_set()
    """The fields that a `time_budget` may change. When left out, all that are not set."""
    lookup: bool | None = not_set()
    """Keep the targets of the training rows, and use them when a row or its value of `validation.group_by`
    comes again. It is true where that column was found by itself, and for a `tabular` network's random split.
    Rows are kept only if copies are common and agree."""

    @property
    def sets_validation(self) -> bool:
        """Whether the request gave `validation` at all, even as null or as an empty object."""
        return self.validation is not LEFT_OUT

    def as_json(self) -> dict[str, Any]:
        """Returns the fields that are set, as JSON that can be changed and validated again."""
        fields = self.model_dump(mode="json", exclude_none=True)
        validation = fields.pop("validation", None)
        return fields | {"validation": validation} if self.sets_validation else fields

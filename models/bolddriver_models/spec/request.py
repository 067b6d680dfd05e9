"""What a person posts to start a job."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from bolddriver_answers.models import Task

from ..core.partial import Partial, not_set, partial, partial_one_of
from ..core.settings import FailsFast, validated_as
from ..methods.callbacks import CALLBACKS
from ..methods.optimizers import OPTIMIZERS
from .job import BatchSize, Columns, Epochs, JobFields, LossName, Regularization, Scaling, Validation, Varied
from .networks import NETWORKS

UNTYPED_OPTIMIZERS = ("adam", "muon")
"""Those whose fields may be set without a `type`."""

ScalingRequest = Annotated[Partial, validated_as(partial(Scaling))]
NetworkRequest = Annotated[Partial, validated_as(partial_one_of(NETWORKS, untyped=("tabular", "mlp")))]
OptimizerRequest = Annotated[Partial, validated_as(partial_one_of(OPTIMIZERS, untyped=UNTYPED_OPTIMIZERS))]
RegularizationRequest = Annotated[Partial, validated_as(partial(Regularization))]
CallbackRequest = Annotated[Partial, validated_as(partial_one_of(CALLBACKS))]
WebhookUrl = Annotated[str, Field(max_length=2000)]

LEFT_OUT = Validation()
"""Stands for a `validation` that is not set, since None is a choice there."""


class JobRequest(JobFields):
    """What to train. Only `dataset_id` and `target` are required; a recipe fills in the rest."""

    model_config = ConfigDict(title="Spec")

    inputs: Annotated[Columns, Field(min_length=1)] | None = not_set()
    """The columns to learn from. It overrules every guess, such as that a column is an id."""
    task: Task | None = not_set()
    validation: Validation | None = Field(default_factory=lambda: LEFT_OUT)
    """`null` trains on every row."""
    scaling: ScalingRequest | None = not_set()
    network: NetworkRequest | None = not_set()
    loss: LossName | None = not_set()
    optimizer: OptimizerRequest | None = not_set()
    regularization: RegularizationRequest | None = not_set()
    callbacks: FailsFast[tuple[CallbackRequest, ...]] | None = not_set()
    """For `tabular` they change or join the recipe's, and otherwise replace them. `[]` means none."""
    epochs: Epochs | None = not_set()
    """The most to run."""
    batch_size: BatchSize | None = not_set()
    webhook_url: WebhookUrl | None = None
    """Is called when the job ends. It may hold a token, so the resolved spec lacks it."""
    calibrate: bool | None = not_set()
    """Scale a classifier's logits, if its held-out rows show that the probabilities gain by it."""
    vary: Varied | None = not_set()
    """The fields that a `time_budget` may change. When left out, all that are not set."""

    @property
    def sets_validation(self) -> bool:
        return self.validation is not LEFT_OUT

    def as_json(self) -> dict[str, Any]:
        """The fields that are set, to be changed and validated again."""
        fields = self.model_dump(mode="json", exclude_none=True)
        validation = fields.pop("validation", None)
        return fields | {"validation": validation} if self.sets_validation else fields

"""The default recipe: an ensemble of small networks, usually one for each fold of a cross-validation.

Its networks see each number three ways: scaled, as a piecewise-linear code over quantile bins, and with
one-hot features for its commonest values. They train on mini-batches with the optimizer Muon, or with Adam
where Muon does not suit. They have dropout, a cosine schedule for the learning rate, and early stopping.
*Screening* also tries networks without the columns that look useless. As a rule the training is in *rounds*:
a short one, and longer ones only if its learning curve promises a gain.

The recipe's tuned values are the table in `tabular_defaults.py`. This file holds the formulas that turn them
into the parts of a spec. Where the table has a pair, it is the least and the most that `clip` allows.
`Recipe.spec` calls each `default_…` method, and lays the request's own fields over what it returns.
"""

import math
from collections.abc import Sequence
from functools import cached_property

from ..core.partial import Partial, given, overlay
from ..core.settings import LONGEST_PATIENCE
from ..methods.callbacks.base import CallbackSettings
from ..methods.callbacks.cosine_decay import CosineDecay
from ..methods.callbacks.early_stopping import EarlyStopping
from ..methods.optimizers import OPTIMIZERS
from ..spec import Spec
from ..spec.job import Regularization, TargetScaling, Validation, count_folds
from ..spec.networks import AnyNetwork, Coding, Tabular
from ..spec.rounds import round_lengths
from .base import Recipe, clip, power_of_two
from .conflicts import TREND_OUTPUTS, refuse_if
from .size import estimate_widths
from .tabular_defaults import RULES, TUNED_OPTIMIZERS, WIDEST_FOR_MUON, Defaults

# A quantile of fewer rows is mostly noise, and fewer bins add little to the scaled number itself.
FEWEST_ROWS_IN_A_BIN = 8
FEWEST_BINS = 4


class TabularRecipe(Recipe):
    """Overrides the textbook recipe's defaults with those that were tuned on tables."""

    @cached_property
    def defaults(self) -> Defaults:
        """The tuned values for this job, after every rule whose cases all hold.

        Some cases ask for the optimizer's type, so this must not be read before that is chosen.
        """
        values: dict[str, object] = {}
        for cases, changes in RULES.items():
            if all(case.holds(self) for case in cases):
                values |= changes.model_dump(exclude_unset=True)
        return Defaults.model_validate(values)

    def check(self, spec: Spec) -> None:
        """Refuses holidays for classes, and screening with the settings that it does not work with."""
        has_holidays = spec.network.coding.holidays > 0
        refuse_if(has_holidays and self.classifies, "/network/holidays", "`holidays` is for a regression.")
        if spec.network.screening == "never":
            return
        pointer = "/network/screening"
        refuse_if(spec.optimizer.dense_matrix, pointer, f"`{spec.optimizer.type}` cannot screen columns.")
        refuse_if(spec.regularization.augment, pointer, "`augment` does not go with screening.")

    def default_optimizer_type(self) -> str:
        widest = max(given(self.request.network).get("hidden", ()), default=0)
        suits_muon = not self.is_linear and widest <= WIDEST_FOR_MUON and self.request.batch_size != "full"
        return "muon" if suits_muon else "adam"

    def default_optimizer_fields(self) -> dict[str, float]:
        fields = dict(TUNED_OPTIMIZERS.get(self.optimizer_type, {}))
        if fields:
            fields |= self.defaults.muon_fields
            fields["learning_rate"] *= self.defaults.rate_factor
            if "weight_decay" in OPTIMIZERS[self.optimizer_type].model_fields:
                fields["weight_decay"] = self.defaults.weight_decay
        return fields

    def default_split(self, asked: Validation) -> Validation:
        """Returns folds, except for rows in time order and for a huge table, which get a single split."""
        if asked.order_by is not None:
            return super().default_split(asked)
        if self.defaults.held_out_rows and asked.group_by is None:
            return Validation(fraction=round(self.defaults.held_out_rows / self.roles.rows, 4))
        return Validation(folds=clip(self.roles.groups, 2, self.defaults.folds))

    def default_network(self) -> AnyNetwork:
        defaults, rows = self.defaults, self.roles.rows
        bins = clip(round(defaults.bins_factor * rows**0.5), *defaults.bins)
        frequent_values = clip(rows // defaults.rows_per_frequent_value, *defaults.frequent_values)

        # Each numeric input gets an even share of `defaults.features`. Its bins may fill two thirds of that
        # share, and its frequent values half: few columns have as many of both as they are allowed.
        numbers = sum(width.binned for width in estimate_widths(self.roles, Coding()))
        features_each = defaults.features // max(1, numbers)
        bins = min(bins, features_each * 2 // 3, rows // FEWEST_ROWS_IN_A_BIN)
        has_dates = any(column.type == "date" for column in self.roles.inputs)
        network = Tabular(
            hidden=defaults.hidden,
            activation=self.activation,
            output=self.output,
            # An `init_scale` belongs to the `uniform` initialisation, and by itself asks for that.
            init="uniform" if "init_scale" in given(self.request.network) else defaults.init,
            members=1 if count_folds(self.validation) > 1 else defaults.members,
            bins=bins if bins >= FEWEST_BINS else 0,
            frequent_values=min(frequent_values, features_each // 2),
            holidays=defaults.holidays if has_dates and not self.classifies else 0,
            screening=defaults.screening,
        )
        return self.shrunk_for_dense_matrix(network)

    def default_regularization(self) -> Regularization:
        return Regularization(dropout=self.defaults.dropout)

    def default_mini_batch_size(self) -> int:
        return power_of_two(self.defaults.batch_factor * self.training_rows**0.5, *self.defaults.batch_size)

    def default_first_epochs(self) -> int:
        """Returns the length of the first round, or 0 if the job is to train in a single round.

        That is so if the request sets its own `epochs` or any callback other than `time_limit`, and for the
        kinds of job that rounds were not tuned for.
        """
        request = self.request
        listed = [given(each)["type"] for each in request.callbacks or ()]
        leaves_schedule_open = request.epochs is None and (
            request.callbacks is None or listed == ["time_limit"]
        )
        takes_muon_steps = self.optimizer_type == "muon" and self.batch_size != "full"
        is_plain = not (request.init_from or self.regularization.bayesian or self.is_linear)
        if leaves_schedule_open and takes_muon_steps and is_plain and self.validation:
            return math.ceil(self.default_epochs() / self.defaults.first_round_divisor)
        return 0

    def default_epochs(self) -> int:
        if self.optimizer.full_batch or self.batch_size == "full":
            return super().default_epochs()
        steps_per_epoch = math.ceil(self.training_rows / self.batch_size)
        return clip(round(self.defaults.steps / steps_per_epoch), *self.defaults.epochs)

    def default_target_scaling(self) -> TargetScaling:
        """Returns `robust` for the squared error, which a few huge targets would otherwise dominate."""
        is_least_squares = self.loss == "squared_error" and self.output == "linear" and not self.classifies
        return "robust" if is_least_squares and not self.is_linear else super().default_target_scaling()

    def default_lookup(self) -> bool:
        """Returns true where the split keeps copies together. A linear model stays just its coefficients."""
        return bool(self.validation and self.validation.goes_by_copies) and not self.is_linear

    def default_callbacks(self) -> list[CallbackSettings]:
        """Adds the cosine schedule to early stopping, for the optimizers that can take mini-batches."""
        if self.optimizer_type not in TUNED_OPTIMIZERS:
            return super().default_callbacks()
        defaults = self.defaults
        schedule = CosineDecay(warmup=defaults.warmup)
        epochs = round_lengths(self.first_epochs, self.epochs)[0]
        patience = clip(int(defaults.patience_share * epochs), defaults.least_patience, LONGEST_PATIENCE)
        return [schedule, EarlyStopping(patience=patience)] if self.validation else [schedule]

    def default_trend(self) -> bool:
        """Returns true wherever `conflicts.py` allows it, except for a linear model, which follows a trend by
        itself, and for an array as the target, each of whose many values would be tested.
        """
        order_by = self.validation and self.validation.order_by
        takes_time = any(column.name == order_by for column in self.roles.inputs)
        has_amounts = not self.classifies and self.output in TREND_OUTPUTS
        has_arrays = any(column.shape for column in self.roles.targets)
        return (
            takes_time and has_amounts and not (self.regularization.bayesian or self.is_linear or has_arrays)
        )

    def listed_callbacks(self, listed: Sequence[Partial]) -> list[CallbackSettings]:
        """Merges the request's callbacks into the recipe's, where other recipes take the list as it is.

        A listed callback changes the recipe's callback of the same type, or else is added. Only one callback
        may set the learning rate, so a listed one that does so replaces the cosine schedule. An empty list
        never gets here: it means no callbacks at all.
        """
        unlisted = {each.type: each for each in self.default_callbacks()}
        callbacks = []
        for asked in listed:
            default = unlisted.pop(given(asked)["type"], None)
            callbacks.append(overlay(asked, default) if default else self.complete_callback(asked))
        is_rate_set = any(each.sets_rate for each in callbacks)
        return callbacks + [each for each in unlisted.values() if not (each.sets_rate and is_rate_set)]

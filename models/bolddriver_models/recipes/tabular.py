"""The default: an average of small networks on richly coded inputs, one for each fold."""

import math
from collections.abc import Sequence
from functools import partial

from ..core.partial import Partial, given, overlay
from ..methods.callbacks.base import CallbackSettings
from ..methods.callbacks.cosine_decay import CosineDecay
from ..methods.callbacks.early_stopping import EarlyStopping
from ..methods.optimizers import OPTIMIZERS
from ..methods.optimizers.adam import Adam
from ..methods.optimizers.base import OptimizerSettings
from ..methods.optimizers.langevin import Langevin
from ..methods.optimizers.manhattan import Manhattan
from ..methods.optimizers.muon import Muon
from ..methods.optimizers.rmsprop import RMSProp
from ..methods.optimizers.sgd import SGD
from ..spec import Spec
from ..spec.job import BatchSize, Regularization, TargetScaling, Validation, count_folds
from ..spec.networks import AnyNetwork, Coding, Tabular
from .base import Recipe, power_of_two
from .conflicts import refuse_if
from .size import estimate_widths

MOST_FEATURES = 1000
WIDEST_FOR_MUON = 256
"""Its cost grows with the cube of a layer's width, and Adam's with the square."""
LARGE_TABLE_ROWS = 100_000
HUGE_TABLE_ROWS = 500_000
"""From here on the networks hardly differ, and a small part of the rows judges them well enough."""
HELD_OUT_OF_A_HUGE_TABLE = 50_000


class TabularRecipe(Recipe):
    @property
    def has_many_classes(self) -> bool:
        return self.classifies and self.roles.targets[0].distinct > 10

    @property
    def is_small(self) -> bool:
        return self.roles.rows < 10_000 and not self.has_many_classes

    @property
    def is_huge(self) -> bool:
        return self.roles.rows >= HUGE_TABLE_ROWS

    @property
    def uses_muon(self) -> bool:
        """It learns as much as the others do from narrower layers and fewer steps."""
        return isinstance(self.optimizer, Muon)

    @property
    def tuned_optimizers(self) -> dict[str, OptimizerSettings]:
        """Those that take mini-batches. They also get dropout and a schedule."""
        pace = 0.25 if self.request.init_from else 1  # The full rate would wipe out what the model knows.
        decay = 0.1 if self.is_small else 0.02
        muon_decay = (0.12 if self.roles.rows < 10_000 else 0.04) / (1 if self.classifies else 2)
        if self.is_linear:
            decay = muon_decay = 0.0  # It would shrink the coefficients, which people read.
        return {
            "muon": Muon(
                learning_rate=0.1 * pace,
                beta_2=0.95,
                weight_decay=muon_decay,
                ema_momentum=0.98,
                iterations=3,
            ),
            "adam": Adam(learning_rate=0.03 * pace, beta_2=0.95, weight_decay=decay, ema_momentum=0.99),
            "rmsprop": RMSProp(learning_rate=0.02 * pace, weight_decay=decay),
            "manhattan": Manhattan(learning_rate=0.02 * pace),
            "sgd": SGD(learning_rate=0.3 * pace),
            "langevin": Langevin(learning_rate=0.3 * pace),
        }

    def check(self, spec: Spec) -> None:
        if spec.network.screening == "never":
            return
        pointer = "/network/screening"
        refuse_if(spec.optimizer.dense_matrix, pointer, f"`{spec.optimizer.type}` cannot screen columns.")
        refuse_if(spec.regularization.augment, pointer, "`augment` does not go with screening.")

    def default_optimizer_type(self) -> str:
        widest = max(given(self.request.network).get("hidden", ()), default=0)
        suits_muon = not self.is_linear and widest <= WIDEST_FOR_MUON and self.request.batch_size != "full"
        return "muon" if suits_muon else "adam"

    def default_optimizer(self, kind: str) -> OptimizerSettings:
        return self.tuned_optimizers.get(kind) or OPTIMIZERS[kind](type=kind)

    def default_split(self, asked: Validation) -> Validation:
        if asked.order_by is not None or self.asked_regularization.bayesian:
            return super().default_split(asked)
        if self.is_huge and asked.group_by is None:
            return Validation(fraction=round(HELD_OUT_OF_A_HUGE_TABLE / self.roles.rows, 4))
        return Validation(folds=max(2, min(5, self.roles.groups)))

    def default_network(self) -> AnyNetwork:
        members = 2 if self.is_huge else 4
        if count_folds(self.validation) > 1 or self.optimizer.dense_matrix:
            members = 1
        tabular = partial(Tabular, activation=self.activation, output=self.output, members=members)
        if self.holds_dense_matrix:
            return self.small_enough_for_dense_matrix(
                lambda hidden: tabular(hidden=hidden, bins=0, frequent_values=0)
            )
        if self.is_linear:
            return tabular(hidden=(), bins=0, frequent_values=0)
        rows = self.roles.rows
        numbers = sum(width.binned for width in estimate_widths(self.roles, Coding()))
        # Codes multiply the features, so they get what room is left.
        room = MOST_FEATURES // max(1, numbers)
        most_bins = 48 if rows < LARGE_TABLE_ROWS else 16
        bins = min(max(round(rows**0.5 / 4), 16), most_bins, room * 2 // 3, rows // 8)
        is_narrow = not self.has_many_classes if self.uses_muon else self.is_small
        screens = self.optimizer.type in self.tuned_optimizers and not self.asked_regularization.augment
        return tabular(
            screening="auto" if screens else "never",
            hidden=(64, 64) if is_narrow else (128, 128),
            bins=bins if bins >= 4 else 0,
            frequent_values=min(max(rows // 400, 4), 64, room // 2),
        )

    def default_regularization(self) -> Regularization:
        if self.optimizer.type not in self.tuned_optimizers or not self.network.hidden:
            return Regularization()
        if self.uses_muon:
            if self.is_huge:
                return Regularization(dropout=0.03 if self.classifies else 0.0)
            return Regularization(dropout=0.15 if self.classifies else 0.03)
        return Regularization(dropout=0.1)

    def default_batch_size(self) -> BatchSize:
        return "full" if self.is_full_batch else power_of_two(2 * self.training_rows**0.5, 32, 1024)

    def default_epochs(self) -> int:
        if self.is_full_batch or self.batch_size == "full":
            return self.full_batch_epochs
        steps_per_epoch = math.ceil(self.training_rows / self.batch_size)
        if self.uses_muon:
            steps, fewest = 1200, (12 if self.roles.rows < LARGE_TABLE_ROWS else 6)
        else:
            steps, fewest = 3000, 25
        return min(max(round(steps / steps_per_epoch), fewest), 100)

    def default_target_scaling(self) -> TargetScaling:
        is_least_squares = self.loss == "squared_error" and self.output == "linear" and not self.classifies
        return "robust" if is_least_squares and not self.is_linear else super().default_target_scaling()

    def default_callbacks(self) -> list[CallbackSettings]:
        if self.optimizer.type not in self.tuned_optimizers:
            return super().default_callbacks()
        schedule = CosineDecay(warmup=0.1)
        patience = min(max(self.epochs // 5, 8), 10_000_000)
        return [schedule, EarlyStopping(patience=patience)] if self.validation else [schedule]

    def listed_callbacks(self, listed: Sequence[Partial]) -> list[CallbackSettings]:
        """Each changes the recipe's of its type, or joins them. Only a rival for the rate removes one."""
        own = {each.type: each for each in self.default_callbacks()}
        callbacks = []
        for asked in listed:
            default = own.pop(given(asked)["type"], None)
            callbacks.append(overlay(asked, default) if default else self.complete_callback(asked))
        is_rate_set = any(each.sets_rate for each in callbacks)
        return callbacks + [each for each in own.values() if not (each.sets_rate and is_rate_set)]

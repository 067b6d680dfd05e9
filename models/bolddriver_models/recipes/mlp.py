"""The textbook network. Nothing is added to its objective unasked."""

from ..spec.job import BatchSize
from ..spec.networks import AnyNetwork, Mlp
from .base import Recipe, power_of_two


class MlpRecipe(Recipe):
    def default_network(self) -> AnyNetwork:
        def with_hidden(hidden: tuple[int, ...]) -> Mlp:
            return Mlp(hidden=hidden, activation=self.activation, output=self.output, members=1)

        if self.holds_dense_matrix:
            return self.small_enough_for_dense_matrix(with_hidden)
        return with_hidden((64, 64))

    def default_batch_size(self) -> BatchSize:
        return "full" if self.is_full_batch else power_of_two(self.training_rows / 64, 16, 256)

    def default_epochs(self) -> int:
        if self.is_full_batch:
            return self.full_batch_epochs
        return 200 if self.training_rows > 200 else 1000

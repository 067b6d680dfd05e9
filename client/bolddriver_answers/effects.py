"""The answer that shows how a model's prediction depends on one of its inputs."""

from .base import Answer, where_it_applies
from .results import Figure, Label


class Effect(Answer):
    """An effect curve: the mean prediction over the rows that a model keeps, as one column takes each value.

    That is the column's partial dependence. With two classes, a prediction is the second one's probability.
    """

    model_id: str | None = None
    column: str
    values: list[Label | None]
    """Numbers or dates in rising order, or categories from the commonest. `predict` takes them as such."""
    predictions: list[Figure]
    """The mean prediction at each of `values`."""
    names: list[str]
    """What is predicted: the targets or the classes, in the order that a listed prediction has them."""
    gap: Figure | None = where_it_applies()
    """The mean prediction when the cell is empty. It is given if training had such rows."""
    categories_left_out: int | None = where_it_applies()
    """How many rarer categories the model knows besides."""

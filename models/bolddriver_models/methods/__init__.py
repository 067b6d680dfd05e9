"""The losses, optimizers and callbacks that a spec chooses from. Each has one file, named as the spec names
it.

The file of an optimizer or a callback holds two classes. The first is its settings: a Pydantic model of what
a person writes in a spec. Its `build` method makes the second, a frozen dataclass with the formula. The
engine trains many networks at once, and replaces each float field of that dataclass by a tensor with one
value for each network.

Formulas write w for the weights, g for the gradient, η for the learning rate and E for the objective.
"""

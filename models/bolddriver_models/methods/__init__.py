"""The losses, optimizers and callbacks that a job's settings, its *spec*, choose from.

Each has one file, named as the spec names it.

An optimizer or a callback is one class, with two bases. As a Pydantic model, its fields are what a person
writes in a spec. As an `Optimizer` or a `Callback`, its methods are the formula. The engine trains many
networks at once, so it runs a copy in which each float field is a tensor with one value for each network.
Where the loop needs something else than that copy, such as a wrapper for weight decay, `build` makes it.

Formulas write w for the weights, g for the gradient, η for the learning rate and E for the objective.
"""

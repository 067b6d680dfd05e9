"""The methods that a spec chooses from. Each has one file, named as the spec names it.

An optimizer's or a callback's file holds two classes. Its settings are what people write. They `build` the
other, a frozen dataclass with the formula, whose float fields become tensors in the engine.
"""

"""From a table's cells to what a network learns from.

Each type of column, in `columns/`, boils its cells down to two things: numbers and categories. A date is a
few numbers, and an image is many. `numbers.py` and `categories.py` learn from the training rows how to code
those as features, and code all columns at once, so that a wide table takes a few wide operations.

What was learned is the `Encoding`, plain data that a model stores. Its arithmetic is written once: it runs on
real tensors to encode the training rows, and on symbolic ones to become the exported model's first layers.
"""

"""Inputs that are learned from the target: target encoding for large categories, and scores for text.

These are called target statistics. They are strong features, and they leak the target unless they are
cross-fitted. Start with `cross_fitting.py`, which explains that. `target_encoding.py` and `text.py` hold the
two kinds, and `code.py` what a model stores of them.
"""

"""Fitting candidates: from their specs to trained networks, one round at a time.

A *candidate* is one model to train, and a `Fit` is what came of it. A model is the mean of several networks,
at least one for each fold. A *run* is one use of the training loop in `engine/`, from its start to its stop.

A `Round` trains one or more candidates side by side, as the networks of one run. Cascade correlation and the
Bayesian choice of a penalty need several runs for their one candidate, so each has a subclass. `kinds.py`
picks the class. Which candidates to train is left to `search/`.
"""

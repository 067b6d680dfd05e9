"""Fitting candidates: from their specs to trained networks, one round at a time.

A *candidate* is one model to train, and a `Fit` is what came of it. A `Round` trains one or more candidates
side by side, as networks of one run of the engine. The cascade and the evidence approximation need several
runs for their one candidate, so each has a subclass. Which candidates to train is left to `search/`.
"""

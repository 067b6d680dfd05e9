"""Deciding which candidates to train, and which of them to keep. A *candidate* is one model to train.

`base.py` has the one interface, `Search`. `training/refit.py` implements it, and so do four modules here:

- `screening.py` trains one round. If many columns look useless, it also trains *twins* without them.
- `lengthening.py` is an ordinary job's search. It screens, then adds longer rounds that promise a gain.
- `budget/` spends a `time_budget` on variations of the job's spec, and averages the best.
- `group.py` trains a group of a sweep's trials, and scores each.

A sweep spans workers, so its trials are planned apart from their training, by `tuner.py`. The API and the
store use that module and `trials.py`, so neither of these two modules may import TensorFlow.
"""

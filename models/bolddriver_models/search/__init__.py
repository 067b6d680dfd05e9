"""Deciding which candidates to train, and which of them to keep.

`base.py` has the one interface, `Search`, and three modules implement it:

- `screening.py` is every job's search. It tries the networks with and without the columns that look useless.
- `budget/` spends a `time_budget` on variations of the job's spec, and blends the best.
- `group.py` trains a group of a sweep's trials, and scores each.

A sweep spans workers, so its trials are planned apart from their training, by `tuner.py`. The API and the
store use that module and `trials.py`, so neither of those may import TensorFlow.
"""

"""The one training loop, which runs as one program: shuffle, batch, gradient, update, validation, callbacks.

It moves K networks at once. Their weights are one array, [K, P], and folds, ensembles, a sweep's trials and
a cascade's candidates are all that first axis. A network that has stopped is still computed, and ignored.

`loop.py` is pure functions of one `State`, and its randomness is a hash of the seed, the epoch and the step.
So a run can be cut anywhere, and goes on as if it had not been. `run.py` is the host's side: it calls the
program for a moment at a time. `programs.py` compiles or interprets it. The loop knows no optimizer, callback
or loss by name.
"""

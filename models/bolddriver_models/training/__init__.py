"""From prepared rows to a stored model, in moments short enough to report, checkpoint or stop between.

A worker drives a `Trainer`: it calls `advance` until the trainer has `finished`, and takes a `checkpoint`
whenever it likes. A trainer works through a list of stages, each of which is a search. A job's stages are
its own search and perhaps a `Refit`, after which `judging.py` makes the model. A sweep's group has one stage.
"""

"""From prepared rows to a stored model, in steps short enough to report, checkpoint or stop between.

A worker drives a `Trainer`: it calls `advance` until the trainer has `finished`, and takes a `checkpoint`
whenever it likes. A trainer works through a list of *stages*. Each is a `Search`, which proposes models to
train and selects among them. A job's stages are its own search and perhaps a `Refit` on all rows, after which
`judging.py` makes the model. A group of a sweep's trials has one stage.

`device.py`, `warm_up.py` and `surface.py` are a worker's other uses of the engine.
"""

"""The training loop, which runs as one program: shuffle, batch, gradient, update, validation and callbacks.

Keras' `fit` returns to Python after every step, which is most of a small network's time. Here Python gets
control back only a few times a second.

The loop trains several networks of one architecture at once. Their weights are one array, with a row for each
network. Folds, an ensemble's members, a sweep's trials and a cascade's candidates are all such rows. A
network that has stopped is still computed with the others, and its results are ignored.

Read the modules in this order:

    run.py         what the rest of the library calls: `Run` advances the networks for a moment at a time
    loop.py        the loop itself, as pure functions of one `State`
    programs.py    whether the loop is compiled or interpreted; `halves.py` and `streaming.py` are variants
    examples.py    the table on the device; `batches.py` picks rows from it
    objective.py   the loss and its gradient on a batch; `curvature.py` adds second derivatives
    noise.py       dropout and input noise; `augment.py` distorts images
    log.py         the history that comes back

The loop knows no optimizer, callback or loss by name. Those are in `methods/`.
"""

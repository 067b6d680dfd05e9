"""The learning library: from a request and a table to a model.

Each folder is a floor, and imports only those below it.

    export/       the downloads; two of the formats need TensorFlow

    training/     the trainer, its plans and checkpoints      |
    evaluation/   scores, importance, divergence, surfaces    |  need TensorFlow
    engine/       the one loop, and the networks in it        |

    sweeps/       which trials to run next                    |
    recipes/      from a request to a spec                    |
    model/        reports, the stored form, the predictor     |
    data/         column types, targets, splits               |  load without it
    spec/         requests, and the resolved spec             |
    methods/      losses, optimizers, callbacks               |
    core/         settings, outcomes, deferred tensors        |

    backend/      what `keras.ops` lacks, on TensorFlow or JAX
"""

import os

# ONNX Runtime reads this as it is imported. Without it, it keeps a device id and reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

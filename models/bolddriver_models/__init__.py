"""The learning library: from a request and a table to a model.

Each folder imports only those below it.

    export/       the downloads; two of the formats need TensorFlow

    training/     the one trainer: a job as a list of stages         |
    search/       which candidates to train, and which to keep       |  need Keras
    fitting/      rounds that train candidates, and the checkpoint   |
    engine/       the one training loop                              |

    recipes/      from a request to a spec                           |
    serving/      the stored model, predictions, reasons, drift      |
    evaluation/   metrics, calibration, intervals, importance        |
    network/      the architecture and its forward pass              |  load without it
    encoding/     from columns to features                           |
    validation/   which rows train and which judge                   |
    spec/         requests, and the resolved spec                    |
    methods/      losses, optimizers, callbacks                      |
    core/         settings, errors, deferred tensor operations       |

    backend/      what `keras.ops` lacks, on TensorFlow or JAX
"""

import os

# ONNX Runtime reads this as it is imported. Without it, it keeps a device id and reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

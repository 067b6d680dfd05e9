"""Small things that all other packages of the library use: array types, errors, settings and `ops`.

`ops`, in `tensors.py`, stands for `keras.ops` or for one of three libraries with the same names. `on_host.py`
computes with NumPy, `network/tracing.py` writes an ONNX graph, and `export/keras_operations.py` writes a
`.keras` file. If a finished model's formula takes a new operation, each of them needs it.
"""

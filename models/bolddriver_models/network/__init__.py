"""The feed-forward network: its architecture, its initial weights, its forward pass and its ONNX graph.

A model is the mean of several networks of one architecture. Their weights are one array, with a flat row for
each network. The forward pass in `layers.py` is written once, on `ops`, which stands for `keras.ops`, for
NumPy or for a graph that is being written. So it serves training, scoring, and every download that runs.
"""

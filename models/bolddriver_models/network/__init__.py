"""The feed-forward network itself: its architecture, its initial weights, its forward pass and its ONNX
graph.

A model is the mean of several networks of one architecture. Their weights are one array, with a flat row for
each network. The forward pass in `layers.py` is written once, on `ops`, and serves training, judging with
NumPy, and every download.
"""

"""The learning library. `spec`, `resolve`, `results`, `stored` and `predictor` need no TensorFlow."""

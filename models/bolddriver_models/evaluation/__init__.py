"""How good a model's predictions are: metrics, curves, calibration, intervals, importance and comparisons.

Start with `judged.py`. It holds the one type from which all of those are computed. Everything here runs on
NumPy, so the API can use it without loading TensorFlow.
"""

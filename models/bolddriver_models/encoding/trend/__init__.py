"""Following a steady trend in a regression's target past the last training day.

`code.py` has the arithmetic that a model keeps, and `fitting.py` decides whether there is such a trend. It
reduces the rows to a short series of levels by `levels.py`, and tells a trend from wandering by `drift.py`.
"""

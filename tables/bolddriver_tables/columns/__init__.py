"""This folder decides each column's type, and its notation: the way in which it writes its values.

`choosing.py` tries the types in turn: arrays, dates, cells that only look like numbers, numbers, and last
categories or text, which fit anything. Whole numbers may still turn out to be codes. Three rules hold
throughout the folder:

1. Evidence has an order. The user's options come first, then the column's own cells, and then the file's
   other columns and the model's training file.
2. A reading that would turn many cells into gaps (missing values) is the wrong one.
3. If two readings remain, the file is refused, and the error names the option that settles it.

The thresholds in this folder are rules of thumb. `tests/tables` holds the cases that they have to get right.
"""

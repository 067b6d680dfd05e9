"""This folder gives back a file's cells as they were written, for copying them beside predictions.

A typed column has lost what a model does not need: `5.10` is 5.1, `+44` is 44 and `NA` is a gap. That would
spoil an id. So the columns that a request keeps are taken from the uploaded file itself, which is parsed
again for that. The same reader finds the table, so titles, totals and empty rows are dropped as they were
before, and the cells stay in step with the predictions.

`extract` runs in the reader's child process, and writes the columns to an Arrow file. `column` loads them
from there, and converts them for each kind of answer. `texts` spells typed values for a CSV answer.
`extent` tells whether the second parse has found the same rows as the first.

All but `extent` import PyArrow and Polars, so the API loads them only once a request needs them.
"""

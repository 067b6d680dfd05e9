"""This package reads uploaded files, and rows of JSON, into typed columns.

A file is read in three steps, each with a folder of its own:

1. `formats` turns the file's bytes into cells. For CSV files and workbooks, `grid` then finds the table among
   titles, comments and totals.
2. `columns` looks at each whole column, and decides its type and its *notation*. A notation is the way in
   which the column writes its values: the decimal mark, the unit, whether the day comes before the month, and
   so on.
3. `cells` reads each single cell by its column's notation.

The types and notations are kept in the table's `Description`. When a model is later asked for a prediction,
`records` reads the request's rows by that description, with the same code in `cells`. So `1,500` means the
same in a request as it did in the training file.

Start at `ingest`, which reads a file in a child process. `cache` stores the typed columns and loads them
again.
"""

"""Reading uploaded files, and rows of JSON, into typed columns.

A file passes through three floors. `formats` turns its bytes into cells, with `grid` finding the table among
titles and totals. `columns` looks at each whole column to decide its type and its `Notation`: the decimal
mark, the order of day and month, and so on. `cells` then reads each cell by that notation.

The notations are stored in the table's `Description`. `records` reads a prediction's rows by them, with the
same code of `cells`, so a value means the same in a row as it did in the training file.

`ingest` reads a file in a child process, and `cache` keeps the result.
"""

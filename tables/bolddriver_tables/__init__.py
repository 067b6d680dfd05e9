"""Reading uploaded files into typed columns.

`formats` turns bytes into raw cells, `cells` knows how one value may be written, and `columns` decides what a
whole column holds. `ingest` runs all that in a child process, and `cache` keeps the result.
"""

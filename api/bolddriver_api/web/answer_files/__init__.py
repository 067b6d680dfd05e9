"""Writes predictions as a file of rows and columns: CSV, Parquet, Arrow or a workbook.

Each format has a module, and `columns` lays the predictions out for all of them. They work on whole columns
and on one part of the answer at a time, so a file of any length takes little memory.

These modules import PyArrow and Polars, which take time and memory that a service with only JSON answers can
spare. So `web/formats.py` imports each when it is first asked for.
"""

"""A workbook whose sheets are easy to tell apart."""

import io

import openpyxl

SHEETS = {"north": 30, "south": 45, "staff": 25}
"""The number of rows in each sheet. The first two have the same columns."""


def regions():
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in SHEETS.items():
        sheet = book.create_sheet(name)
        sheet.append(["age", "hours", "sales"] if name == "staff" else ["order_id", "price", "sales"])
        for row in range(rows):
            first = 20 + row * 7 % 11 if name == "staff" else f"A-{1000 + row}"
            sheet.append([first, row * 5 % 13 + 0.5, row * 37 % 41 + 0.25])
    book.save(file := io.BytesIO())
    return file.getvalue()

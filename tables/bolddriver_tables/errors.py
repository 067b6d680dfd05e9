"""These errors say why a table could not be read."""


class TableError(ValueError):
    """A file or a request's row cannot be read, or could be read in two ways.

    - `detail` is a whole sentence for the user.
    - `option` names the reading option that is wrong, or that would settle the doubt.
    - `row` counts a request's rows from 0. For a file, `detail` names the line instead.
    - `column` names the column at fault.
    """

    def __init__(
        self, detail: str, option: str | None = None, *, row: int | None = None, column: str | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.option = option
        self.row = row
        self.column = column


class TableTooLarge(TableError):
    """A table is past one of the `ReadLimits`, or past the fixed limit on a name or a cell."""

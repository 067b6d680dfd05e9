"""Why a table could not be read."""


class TableError(ValueError):
    """A file or a row that cannot be read, or can be read in two ways.

    `detail` is a whole sentence for people. `option` is the reading option that is wrong or would settle it.
    `row` counts a request's rows from 0; a file's line is named in `detail`.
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
    """A table past one of the `ReadLimits`."""

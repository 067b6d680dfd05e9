"""These are the kinds of finding that reading a file can give.

A finding tells the user of something that the reader guessed or noticed. Each kind below has a stable code, a
level, its meaning and its remedy. The manual's table of findings is generated from them, under the class's
docstring as a heading.
"""

from bolddriver_answers.findings import FindingCode


class ReaderFinding(FindingCode):
    """On a data set."""

    ENCODING = "encoding", "info", "The text is not in UTF-8.", "If letters look wrong, set `encoding`."
    TABLE_CHOSEN = "table_chosen", "info", "The file holds more than this table.", "Set `sheet` or `member`."
    HEADER_GUESSED = "header_guessed", "info", "There is no header, or no sure sign of one.", "Set `header`."
    UNNAMED_COLUMN = "unnamed_column", "info", "A column is called `column_N`.", "Name it in the file."
    NAMES_MATCHED = "names_matched", "info", "A name differs from the model's in case or blanks."
    SKIPPED_TITLE = "skipped_title", "info", "Lines above the table were skipped.", "Set `header_line`."
    SKIPPED_HEADING = "skipped_heading", "info", "Units or headings were skipped.", "Set `keep_headings`."
    SKIPPED_COMMENT = "skipped_comment", "info", "Comments or footnotes were skipped.", "Set `keep_comments`."
    SKIPPED_TOTAL = "skipped_total", "info", "Totals or subtotals were skipped.", "Set `keep_totals`."
    SKIPPED_EMPTY = "skipped_empty", "info", "Empty rows were skipped.", "Set `keep_empty_rows`."
    NOT_PREDICTED = "not_predicted", "warning", "Skipped lines got no prediction.", "Keep them, as it says."
    POSSIBLE_TOTAL = "possible_total", "warning", "Subtotals that don't add up stayed in.", "Delete them."
    SHORT_ROWS = "short_rows", "warning", "Rows lack cells, and end in gaps.", "Check those lines."
    UNSAVED_FORMULAS = "unsaved_formulas", "warning", "Formulas have no results.", "Open and save the file."
    BINARY_COLUMN = "binary_column", "info", "A column of bytes was left out.", "Save it as numbers."
    DECIMAL_MARK = "decimal_mark", "info", "A decimal mark was chosen.", "Set `decimal`."
    UNIT = "unit", "info", "Numbers are percentages, times or in a unit.", "Set `minutes_first` or `types`."
    BOUNDS = "bounds", "info", "Cells such as `<0.5` were read as numbers.", "Set `types`."
    RECURRING_WORDS = "recurring_words", "info", "A word recurs among numbers.", "Set `types`."
    UNREADABLE_CELLS = "unreadable_cells", "warning", "Cells became gaps.", "Correct them, or set `types`."
    NOT_NUMBERS = "not_numbers", "info", "Digits were read as codes, classes or words.", "Set `types`."
    LOST_DIGITS = "lost_digits", "info", "Numbers lose leading zeros or last digits.", "Set `types`."
    DATE_FORMAT = "date_format", "info", "A way of reading dates was chosen.", "Set the option that it names."
    TIME_ZONE = "time_zone", "warning", "Times have zones, unlike others.", "Write them as in training."
    ASSUMED_UTC = "assumed_utc", "info", "Times without a zone were taken for UTC.", "Write all alike."
    GAP_WORDS = "gap_words", "info", "A word such as `?` is a gap, or `NA` is none.", "Set `keep_gap_words`."
    CASE = "case", "info", "Spellings in different case were merged, or kept apart.", "Set `keep_case`."
    IDENTIFIER = "identifier", "info", "A column holds ids, which models leave out.", "List it in `inputs`."
    NOTE = "note", "info", "A note from before there were codes, or the count of those not shown."


# The lines that these name are in the file but not in the table, so they get no prediction.
SKIPPED_ROWS = frozenset(
    {
        ReaderFinding.SKIPPED_HEADING,
        ReaderFinding.SKIPPED_COMMENT,
        ReaderFinding.SKIPPED_TOTAL,
        ReaderFinding.SKIPPED_EMPTY,
    }
)

"""The pieces of Markdown that the generated pages share."""

from collections.abc import Iterable, Sequence

NOTICE = "<!-- Written by `python -m docs.generate`. Edit the code that it reads instead. -->"


def document(title: str, *blocks: str) -> str:
    """Joins a page's headings, paragraphs and tables, below its title and the notice that it is generated."""
    return "\n\n".join([f"# {title}", NOTICE, *filter(None, blocks)]) + "\n"


def one_line(text: str | None) -> str:
    """Undoes the line breaks and the indentation of a docstring."""
    return " ".join((text or "").split())


def table(header: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    """Writes a table. Its cells may hold line breaks and pipes."""
    return "\n".join([_row(header), "|" + "---|" * len(header), *map(_row, rows)])


def _row(cells: Sequence[str | None]) -> str:
    return "| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in cells) + " |"

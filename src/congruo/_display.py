"""How results print, and show as tables in notebooks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MOST_ROWS = 30
MOST_COLUMNS = 20


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e16 else f"{value:.6g}"
    return str(value)


@dataclass(frozen=True)
class Summary:
    """A title over a small table whose first column names the rows."""

    title: str
    rows: Sequence[Sequence[Any]]
    header: Sequence[Any] = ()
    note: str = ""

    def text(self) -> str:
        table = [[_text(value) for value in row] for row in (self.header, *self.rows) if len(row)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]).rstrip()
            for row in table
        ]
        return "\n".join(filter(None, [self.title, *lines, self.note]))

    def html(self) -> str:
        from html import escape

        def cells(tag: str, values: Sequence[Any]) -> str:
            return "".join(f"<{tag}>{escape(_text(value))}</{tag}>" for value in values)

        head = f"<thead><tr>{cells('th', self.header)}</tr></thead>" if len(self.header) else ""
        body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in self.rows)
        table = f"<table>{head}<tbody>{body}</tbody></table>"
        note = cells("p", [self.note]) if self.note else ""
        # The classes stop notebooks from typesetting labels that hold dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{cells("p", [self.title])}{table}{note}</div>'


class Displayed:
    """Base of the results: one summary serves the console and the notebook."""

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()

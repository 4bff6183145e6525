"""Findings are rows of named cells, so that the terminal, JSON and the report say the same."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from genremilter.replay.estimates import Estimate

Row = dict[str, Any]

# Any other name is its own heading, with spaces for underscores.
_HEADINGS = {
    "one_minus_auc_percent": "(1-AUC)%",
    "lam_percent": "LAM%",
    "cost_per_1000": "cost per 1,000",
    "spam_missed_percent_at_ham_lost_0_1": "missed% at 0.1%",
    "brier": "Brier score",
}


class Table(NamedTuple):
    title: str
    rows: Sequence[Row]

    def headings(self) -> list[str]:
        return [heading(name) for name in self.rows[0]]

    def texts(self) -> list[list[str]]:
        return [[_cell_text(name, cell) for name, cell in row.items()] for row in self.rows]

    def wordy(self) -> list[bool]:
        """For each column, whether it holds words, which are set to the left."""
        return [isinstance(cell, str) for cell in self.rows[0].values()]


def heading(name: str) -> str:
    return _HEADINGS.get(name) or name.replace("_percent", "%").replace("_", " ")


def pick(row: Row, *names: str, intervals: Collection[str] = ()) -> Row:
    """Some cells, of which only those in `intervals` keep theirs."""
    return {name: row[name] if name in intervals else _value(row[name]) for name in names}


def text(cell: object) -> str:
    """A number has about three digits, but a published 2.9 does not become 2.90."""
    if isinstance(cell, Estimate):
        return f"{text(cell.value)} ({text(cell.low)} to {text(cell.high)})"
    if isinstance(cell, float):
        decimals = sum(abs(cell) < size for size in (100, 10, 1, 0.1)) if cell else 0
        decimals = next(
            (fewer for fewer in range(1, decimals) if round(cell, fewer) == cell), decimals
        )
        return f"{cell:,.{decimals}f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else str(cell)


def for_json(found: Any) -> Any:
    """Each estimate of a row becomes its value, and its interval goes under "intervals"."""
    if isinstance(found, Table):
        return for_json(found._asdict())
    if isinstance(found, list):
        return [for_json(each) for each in found]
    if not isinstance(found, dict):
        return found
    intervals = {name: cell[1:] for name, cell in found.items() if isinstance(cell, Estimate)}
    values = {name: for_json(_value(cell)) for name, cell in found.items()}
    return values | {"intervals": intervals} if intervals else values


def _value(cell: object) -> object:
    return cell.value if isinstance(cell, Estimate) else cell


def _cell_text(name: str, cell: Any) -> str:
    if name == "p" and cell is not None:
        return f"{cell:.3f}" if cell >= 0.001 else "<0.001"
    return heading(cell) if name == "measure" else text(cell)

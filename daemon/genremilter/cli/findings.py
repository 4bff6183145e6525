"""Print the findings of an evaluation."""

import json
import textwrap

from genremilter.cli.terminal import printable
from genremilter.replay.tables import Row, Table, for_json


def print_json(findings: Row) -> None:
    print(json.dumps(for_json(findings)))


def print_paragraph(words: str) -> None:
    print(f"\n{textwrap.fill(printable(words), 100)}")


def print_tables(*tables: Table) -> None:
    for table in (table for table in tables if table.rows):
        rows = [[*map(printable, row)] for row in (table.headings(), *table.texts())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print(f"\n{printable(table.title)}")
        for row in rows:
            cells = zip(row, widths, table.wordy(), strict=True)
            padded = (
                cell.ljust(width) if left else cell.rjust(width) for cell, width, left in cells
            )
            print("  ".join(padded).rstrip())

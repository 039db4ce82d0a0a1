"""A team's own questions, from a CSV file or an Excel workbook."""

from enum import StrEnum

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
LIMIT_MB = 300


class Style(StrEnum):
    """How an answer column names an option."""

    LETTER = "letter"
    TEXT = "text"
    FROM_0 = "from-0"
    FROM_1 = "from-1"

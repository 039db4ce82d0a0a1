"""A run as a table for the terminal, and as one offline HTML page."""

from inference.evaluation.report.page import render_report
from inference.evaluation.report.summary import GROUP_NAMES, HEADINGS, percent, table_notes, table_rows

__all__ = ["GROUP_NAMES", "HEADINGS", "percent", "render_report", "table_notes", "table_rows"]

"""The account of a job: as data, as a line of text, and as a page."""

from viewfill.report.account import Report, describe
from viewfill.report.words import percent, remarks, summary

__all__ = ["Report", "describe", "percent", "remarks", "summary"]

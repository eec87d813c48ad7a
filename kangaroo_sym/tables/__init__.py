"""Contingency tables, read from files and data frames."""

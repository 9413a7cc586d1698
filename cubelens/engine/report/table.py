"""A table as plain data, which the window shows and the exports write."""

Table = list[list[object]]
"""The first row holds the titles."""

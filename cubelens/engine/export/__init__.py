"""Exporting results as images, tables, figures and text."""

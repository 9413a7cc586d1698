"""This package reads reference data from the wet lab, and joins it to what was scanned."""

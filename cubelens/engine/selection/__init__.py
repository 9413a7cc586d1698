"""Selecting parts of a scan: masks, regions and objects."""

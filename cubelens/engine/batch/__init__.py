"""Applying one model to any number of scans, each of which is opened, written out and released in turn."""

"""Spectra of known materials, and the files that they come from."""

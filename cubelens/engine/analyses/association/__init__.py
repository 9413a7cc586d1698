"""Linear mappings under which distances between spectra follow distances between reference data."""

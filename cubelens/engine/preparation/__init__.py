"""Turning calibrated values into the spectra that an analysis sees."""

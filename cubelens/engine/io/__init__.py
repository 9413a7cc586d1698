"""This package reads the numbers that files store, before anything is calibrated."""

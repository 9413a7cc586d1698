"""Plots, and the canvas on which images are shown."""

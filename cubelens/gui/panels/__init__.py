"""The panels of the main window, one to a file."""

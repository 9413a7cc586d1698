"""This package makes the lazy, calibrated cube: it finds a scan's references, opens the scan, and masks it."""

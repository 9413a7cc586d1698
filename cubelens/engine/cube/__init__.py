"""The lazy, calibrated cube: finding a scan's references, opening it, and masking it."""

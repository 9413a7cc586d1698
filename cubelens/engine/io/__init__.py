"""Reading the numbers that files store, before anything is calibrated."""

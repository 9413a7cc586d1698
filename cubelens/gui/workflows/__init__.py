"""Tasks of several steps, such as opening scans, exporting and running a batch."""

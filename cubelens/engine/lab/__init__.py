"""Reference data from the wet lab: reading it, and joining it to what was scanned."""

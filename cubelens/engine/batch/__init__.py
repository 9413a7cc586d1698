"""One model over any number of scans, each of which is opened, written out and let go."""

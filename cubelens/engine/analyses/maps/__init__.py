"""Feature maps: units on a lattice that arrange themselves so that neighbours stand for similar spectra."""

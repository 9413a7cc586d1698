"""Labelling by the nearest prototype, which clustering, teaching and maps all build on."""

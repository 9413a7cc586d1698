"""Classifiers, and the measure itself, learned from labelled pixels."""

"""The base of the engine: errors, settings, progress, threads, files, the measure contract and shared numerics."""

"""What every other part of the engine stands on: errors, settings, progress, threads and files."""

"""The analyses, one to a folder. The rest of the engine knows them only through the catalogue."""

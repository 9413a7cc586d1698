"""The cube viewer, with its overlays and drawing tools."""

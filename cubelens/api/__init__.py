"""The functions that scripts call. They look measures up and hand everything else to the engine."""

"""How far runs agree, where they differ, and how stable one is."""

"""The page and the result views for comparing runs."""

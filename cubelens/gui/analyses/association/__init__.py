"""The page and the result views for the association mapping."""

"""The page and the result views for teaching."""

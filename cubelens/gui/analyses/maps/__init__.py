"""The page and the result views for feature maps."""

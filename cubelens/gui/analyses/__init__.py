"""The page and the result views of each analysis, one to a folder."""

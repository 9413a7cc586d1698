"""What a result tells people, as plain data: notes, citations, legends, tables and charts."""

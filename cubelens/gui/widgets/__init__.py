"""Widgets, forms and dialogs that know nothing of the user's work."""

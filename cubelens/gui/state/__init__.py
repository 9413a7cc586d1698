"""The user's work, what is in view, and the threads that change them."""

"""A built-in procedure, watched by the real monitor."""

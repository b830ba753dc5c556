"""Morvan's distance fields: building, sampling and the penalty wrench."""

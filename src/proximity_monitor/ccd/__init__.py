"""Continuous collision detection: what touches what between two samples, and when."""

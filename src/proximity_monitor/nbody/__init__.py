"""Queries among many bodies, and within one: culling, self-proximity, overlap and contacts."""

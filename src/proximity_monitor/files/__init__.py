"""Readers for meshes and robot descriptions."""

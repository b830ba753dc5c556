"""Decides what a mesh encloses, as one closed surface that every query uses."""

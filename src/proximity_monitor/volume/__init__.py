"""Depth and response inside tetrahedral bodies, after Marchal, Aubert and Chaillou (2004)."""

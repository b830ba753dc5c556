"""The exact signed distance between two bodies."""

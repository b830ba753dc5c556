"""Kinematics, and the histories of joints and frames."""

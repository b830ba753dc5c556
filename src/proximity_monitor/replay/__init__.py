"""Scores a recording with the code of the live nodes, and with no ROS."""

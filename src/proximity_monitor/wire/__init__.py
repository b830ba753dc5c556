"""Topic names and message conversion. Nothing here imports ROS."""

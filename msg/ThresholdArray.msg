# On proximity/thresholds, reliable and transient-local: safety_node's changes to the thresholds.
# Each message replaces the last. The other nodes follow it.

# When the list last changed.
std_msgs/Header header

Threshold[] thresholds

# On proximity/self: sent when it changes, and at least once a second.

# The cycle's time, and the world frame.
std_msgs/Header header

# True only when every source is known.
bool valid

# The robots, tools and structures that are missing or stale. They are not listed below.
string[] unknown_sources

# Each structure that has self_proximity or self_penetration set.
SelfProximity[] structures

# What a controller's next velocity must meet, on proximity/constraints.

# The cycle's time, and the world frame.
std_msgs/Header header

# False while any robot's state is UNKNOWN. Such a robot has no rows, and must stand still.
bool valid

# The robots, tools, structures and nodes that make it so, or "clock".
string[] unknown_sources

# Each robot and free tool, and the fastest that any point of it may move, in m/s, so that it
# cannot come to what has no row for being far. Zero while it is UNKNOWN; it may be infinite.
string[] robots
float64[] speed_limits

# Each guarded contact that is in proximity/pairs, the one with the least room to spare first.
Constraint[] constraints

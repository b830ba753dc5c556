# What a controller's next velocity must meet, on proximity/constraints.

# The cycle's time, and the world frame.
std_msgs/Header header

# False while any robot's state is UNKNOWN. Such a robot has no rows, and must stand still.
bool valid

# The robots, tools, structures and nodes that make it so, or "clock".
string[] unknown_sources

# Each guarded contact that is within its slow_distance, or near enough to need braking for.
# The one with the least room to spare is first.
Constraint[] constraints

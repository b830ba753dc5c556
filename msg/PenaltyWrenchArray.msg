# The contact forces, on proximity/wrenches: for each pose, and at a fixed rate when none comes.
# Each message replaces the last: a pair that is not listed has no force.

# When they were computed, and the world frame.
std_msgs/Header header

# Stamp of the joint state or transform that this answers; zero if it was sent by the clock.
builtin_interfaces/Time pose_stamp

# True only when every source is known.
bool valid

# The robots, tools and structures that are missing or stale. They give no force.
string[] unknown_sources

# Every robot, tool and structure, with its age.
Source[] sources

# Every pair that has a force or whose clearance is within its structure's slow_distance,
# and always each structure's nearest link or tool. Nearest first.
PenaltyWrench[] wrenches

# What touched what since the last cycle, on proximity/impacts. Sent in every cycle.

# The cycle's time, and the world frame.
std_msgs/Header header

# True only when every source is known. Otherwise impacts is incomplete.
bool valid

# The robots, tools and structures that are missing or stale. Their motion is not checked.
string[] unknown_sources

# The header stamp of the previous message; in the first, its own. If the last message that you
# received has another stamp, one was lost.
builtin_interfaces/Time swept_from

# Up to here, the motion of all pairs has been checked with both bodies interpolated.
builtin_interfaces/Time confirmed_until

# Sources with a stretch of motion that could not be checked, and why: a gap, a jump in time,
# or a new registration. Their sweep has started again after it.
string[] restarted_sources
string[] restart_reasons

# Earliest first.
Impact[] impacts

# Guarded pairs that came to their stop_distance in the sweep, and are now farther apart again.
# Uncertainty counts. The point and normal are of a moment at which it was reached.
Impact[] breaches

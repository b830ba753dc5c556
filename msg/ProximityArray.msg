# One cycle's distances, on proximity/pairs.

# The cycle's time, and the world frame.
std_msgs/Header header

# True only when every source is known. Otherwise pairs is incomplete: absence is not clearance.
bool valid

# The robots, tools and structures that are missing or stale. They have no pairs.
string[] unknown_sources

# Every robot, tool and structure, with its age.
Source[] sources

# Every pair whose clearance is within its slow_distance,
# and always each structure's nearest link or tool. Nearest first.
Proximity[] pairs

# For each two known robots or free tools that have pairs.
Gap[] gaps

# Each known robot that has a command filter.
Arm[] arms

# The changes to the configuration's thresholds that this cycle followed.
Threshold[] thresholds

# Whether a robot may move, on proximity/<robot>/state. The worst of all is on proximity/state.
# Sent at a fixed rate. If they stop coming, take the level to be UNKNOWN.

# UNKNOWN is the worst level although it is the least, so `level >= STOP` would miss it.
# Test for the levels at which you move: CLEAR and SLOW.
uint8 UNKNOWN=0
uint8 CLEAR=1
uint8 SLOW=2
uint8 STOP=3

# The cycle's time, and the world frame.
std_msgs/Header header

# A robot, or a tool that is attached to none. On proximity/state, the one that is worst off.
string robot

uint8 level

# From 0 to 1: the share of its configured max_speed that it may use. 0 in STOP and UNKNOWN.
float64 speed_scale
float64 max_speed

# Why, in words for a person.
string reason

# The robots, tools, structures and nodes that make the level UNKNOWN, or "clock".
string[] unknown_sources

# True while a STOP is held until proximity/reset is called.
bool latched

# The limiting pair, as in Proximity. In CLEAR, the pair with the least room to spare.
# With no pair, the names are empty and the numbers below are NaN.
string body_a
string body_b
float64 stop_distance
float64 slow_distance

# Its clearance as of this message, and the budget: distance - error - uncertainty - drift.
float64 distance
float64 clearance
float64 error
float64 uncertainty
float64 drift

# Stamp of the robot's data that this rests on; zero while there is none.
builtin_interfaces/Time robot_stamp

# One cycle's local contact models, on proximity/contact_models, for a device that closes its
# own loop. Each message replaces the last: a pair that is not listed has no force.

# The cycle's time, and the world frame.
std_msgs/Header header

# True only when every source is known and every wrench is reliable.
bool valid

# The robots, tools and structures that are missing or stale. They have no model.
string[] unknown_sources

# One for each pair of proximity/wrenches that has a stiffness and a reliable wrench.
ContactModel[] models

# How near a link or tool (a) is to a structure, or to another link or tool (b).
# Metres and seconds, in the frame of the array's header.

# Nothing was computed. Never read this as clear.
uint8 UNKNOWN=0
# Exact up to rounding, or a depth known to 1e-5 m.
uint8 EXACT=1
# Within the stated error: read from a distance field, or a depth that errs deeper.
uint8 APPROXIMATE=2
# Farther apart than was asked for: a lower bound, with no points.
uint8 BEYOND=3
# The search ran out of work: a lower bound, with the worst points found so far.
uint8 CUT_SHORT=4

# What b is, for the field kind.
# A structure.
uint8 ANATOMY=0
# Part of another robot, or a tool that moves apart from a.
uint8 OTHER=1
# Part of the same robot as a.
uint8 SELF=2

# A tool's name, or <robot>/<link>.
string body_a
# The same, or a structure's name.
string body_b

uint8 kind

# The robot that each body is part of, as a link or an attached tool; otherwise its own name.
string owner_a
string owner_b

# The thresholds that apply to this pair, and whether it is a reason to slow a robot.
float64 stop_distance
float64 slow_distance
bool guard true

# Stamp of the oldest data that each body's place and shape rest on.
builtin_interfaces/Time stamp_a
builtin_interfaces/Time stamp_b

uint8 status

# The least distance when apart; minus the depth in overlap.
float64 distance

# The room that can be relied on: distance - error - uncertainty - drift.
# Safety decisions use this.
float64 clearance

# Numerical error: the true distance between the meshes is at least distance - error.
float64 error
# The configured registration error.
float64 uncertainty
# How far the two may have moved unseen: the sum of each source's age times its speed.
# Between two links of one robot, the speed seen is that of one relative to the other.
float64 drift
# How fast drift grows after the cycle's time, in m/s.
float64 drift_rate

# The closest point on each body; in overlap, the two ends of the depth.
geometry_msgs/Point point_a
geometry_msgs/Point point_b

# Unit vector from a toward b. Body a gains room by moving along -normal.
geometry_msgs/Vector3 normal

# The triangle of each mesh that holds its point; -1 when there is none.
int32 triangle_a
int32 triangle_b

# Velocity of each point, from its body's latest samples; zero until there are two.
geometry_msgs/Vector3 velocity_a
geometry_msgs/Vector3 velocity_b

# normal . (velocity_a - velocity_b): positive while the gap closes.
float64 closing_speed

# distance / closing_speed. Zero in contact, and infinite if that is past the
# configured horizon, or the gap is not closing.
float64 time_to_contact

# The rate of change of distance with each independent joint of a's robot, in m/rad or m/m.
# Both are empty when a is not placed by joint states.
string[] joint_names
float64[] jacobian

# The same for b's robot, in a pair of kind OTHER. In one of kind SELF, jacobian counts both ends.
string[] joint_names_b
float64[] jacobian_b

# The closest place, which repeats the fields above, and then others in regions of their own,
# nearest first, up to the structure's setting `contacts`. Build one constraint for each.
Contact[] contacts

# False for a pair in overlap whose regions were not sought: see the setting `separations`.
bool penetrations_known

# Each region of overlap, deepest first.
Penetration[] penetrations

# What the monitor knows of one robot, tool or structure in one cycle.

# Nothing usable has arrived, or a frame that places it is not connected.
uint8 MISSING=0
# In use, and within its timeout.
uint8 FRESH=1
# Its data, or a transform that places it, is too old or is stamped in the future.
uint8 STALE=2
# Its publisher took it away. It is known to be absent, and has no pairs.
uint8 REMOVED=3

# Its name in the configuration.
string name

# False for a structure that is no reason to slow a robot, even while it is not known.
bool guard true

# The revision of the BodyMesh that this cycle's triangle numbers refer to; zero if there is none.
uint64 revision

uint8 state

# Why it is MISSING or STALE; otherwise empty.
string reason

# Why its latest update was refused; empty once a good one has arrived.
string refusal

# Stamp of the oldest data that its place and shape rest on; the cycle's own if nothing ages.
builtin_interfaces/Time stamp

# Seconds from that stamp to the cycle's; infinite when MISSING.
float64 age

# The speed, in m/s, at which its age is taken from clearance:
# its max_speed, or the speed seen when that is higher.
float64 speed

# True while it is seen to move faster than its max_speed.
bool too_fast

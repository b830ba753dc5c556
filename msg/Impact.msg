# The first contact of two bodies within a sweep. In the frame of the array's header.

# As in Proximity. A structure that meets itself is both bodies, with kind SELF.
string body_a
string body_b
uint8 kind
string owner_a
string owner_b
float64 stop_distance
float64 slow_distance
bool guard

# When, on the clock of the inputs' stamps. Never later than the truth.
# Bodies that stay in contact have an impact at the start of every sweep.
builtin_interfaces/Time stamp

# For bodies that were in contact throughout, this is where they are deepest now.
geometry_msgs/Point point

# Unit vector from a toward b. For a structure against itself, its sign means nothing.
geometry_msgs/Vector3 normal

# -1 when there is none.
int32 triangle_a
int32 triangle_b

# Proximity's EXACT, or CUT_SHORT if the search ran out of work. The stamp is then the last time
# that was proven safe, and the point and normal may be NaN.
uint8 status

# False for an early warning, found with the slower source held at its newest sample.
# Once that source catches up, a real contact is reported again, with this true.
bool confirmed

# The distance that counted as contact: zero, or for a breach its stop_distance plus uncertainty.
# Across a cut, max_speed times that step is added.
float64 margin

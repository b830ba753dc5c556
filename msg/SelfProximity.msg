# Where one structure folds near itself or passes through itself.

string body

# Stamp of the oldest data that its place and shape rest on.
builtin_interfaces/Time stamp

# The revision of the BodyMesh whose triangles are meant.
uint64 revision

# Its self_proximity setting, in metres. Zero: not asked for, and the next three are empty.
float64 within

# Each triangle that is within that distance of one that shares no vertex with it,
# the nearest such partner, and their distance, which is zero where they cross.
uint32[] triangles
uint32[] partners
float64[] distances

# Its self_penetration setting. False: not asked for, and penetrations is empty.
bool penetrations_known

# Deepest first.
Penetration[] penetrations

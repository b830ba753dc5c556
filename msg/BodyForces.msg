# What the links and tools do to a structure, on <topic>/forces: the opposite of their wrenches.
# Each message replaces the last: a vertex that is not listed has no force.

# The cycle's time, and the frame that the structure's vertices were sent in.
std_msgs/Header header

# The revision of the BodyMesh that the indices refer to; zero if there is none.
uint64 revision

# Rows of that mesh's vertices, each at most once.
uint32[] indices

# x, y, z of the force on each of those vertices, in newtons.
float32[] forces

# True only when the structure and every robot and tool are known, and each wrench is reliable.
bool valid

# Those that are missing or stale. They give no force.
string[] unknown_sources

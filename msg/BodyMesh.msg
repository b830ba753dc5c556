# A body's connectivity, with one sample of its vertices.
# Publish on <topic>/mesh, reliable and transient-local.

# When the vertices were true, and the frame that they are in.
std_msgs/Header header

# Ties BodyVertices to this connectivity. Compared for equality only. Never reuse one.
uint64 revision

# True takes the body away; the arrays are then ignored.
bool removed

# x, y, z of each vertex, in metres. Vertices that nothing uses are legal.
float32[] vertices

# Three vertex indices per triangle, counter-clockwise seen from the free side.
uint32[] triangles

# Four vertex indices per tetrahedron. With no triangles, the surface is derived from these.
uint32[] tetrahedra

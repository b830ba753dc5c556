# A structure that is not in the configuration file.

# Letters, digits and _. No robot, tool or other structure may have it.
string name

# Its body arrives on <topic>/mesh and <topic>/vertices.
string topic

# Any other keys of anatomy.<name>, as YAML: "{stop_distance: 0.002, kind: solid}". May be empty.
string settings

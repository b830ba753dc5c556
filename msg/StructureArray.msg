# On proximity/structures, reliable and transient-local: the structures added while running.
# Every node publishes all that it knows of, and takes in all that it hears of.

# When the list last grew.
std_msgs/Header header

# The sender's fully qualified name.
string node

Structure[] structures

# A threshold that was changed while running.

# Its parameter's name, such as anatomy.liver.stop_distance.
string name
float64 value

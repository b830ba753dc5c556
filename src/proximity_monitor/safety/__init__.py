"""Turns reports into what a controller can obey. It is given the time, and loads no kernel."""

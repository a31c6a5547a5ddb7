"""Private. Declare a trial as windows, states, guards and actions; check it, and compile it."""

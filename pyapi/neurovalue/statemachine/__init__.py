"""Declare a trial as windows, states, guards and actions; check it; compile it to flat tables."""

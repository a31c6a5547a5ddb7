"""Simulated data with a known truth. Nothing here is public yet."""

"""Statistics that several analyses share. Nothing here is public yet."""

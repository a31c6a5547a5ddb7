"""Files in and out. Nothing here is public yet."""

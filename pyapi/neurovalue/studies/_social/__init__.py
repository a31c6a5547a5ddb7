"""The `social` study."""

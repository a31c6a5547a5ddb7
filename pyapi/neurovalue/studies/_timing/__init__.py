"""The `rig timing` benchmark."""

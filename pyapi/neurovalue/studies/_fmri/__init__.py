"""The `fmri` study."""

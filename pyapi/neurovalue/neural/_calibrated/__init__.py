"""The steps of the calibrated tests of curvature and of tuning. See docs/methods.md."""

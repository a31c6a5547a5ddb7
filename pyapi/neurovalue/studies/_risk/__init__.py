"""The `risk` study: sensitivity, bias and prospect theory, after Sharp et al. (2012)."""

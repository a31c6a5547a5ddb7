"""Kernels: arrays in, arrays out. Private: `neurovalue` validates the input and allocates."""

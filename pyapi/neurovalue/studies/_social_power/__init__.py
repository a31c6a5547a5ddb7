"""The study behind `neurovalue power skill-luck`."""

"""The `geometry` study: Figures 2 to 4 of Jurewicz et al. (2024), with a calibrated verdict."""

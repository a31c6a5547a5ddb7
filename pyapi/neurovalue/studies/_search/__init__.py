"""The `search` study: Figures 1 and 5d to 5i of Jurewicz et al. (2024)."""

"""From recordings and their events to the table that `geometry` reads."""

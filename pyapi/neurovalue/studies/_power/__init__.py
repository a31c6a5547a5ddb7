"""The `power` study: the neurons and trials that the verdict of `geometry` needs."""

"""The place for the real-time loop and its devices. It holds no code yet."""

"""Private. Figures of saved results. They compute no statistics."""

"""Private. Figures of saved results. They compute no statistics, and nothing here is public."""

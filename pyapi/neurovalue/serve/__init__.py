"""Private. The three-player experiment: its rules, its store, its pages and its exports."""

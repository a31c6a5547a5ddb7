"""Private. What all commands, reports and figures share. It knows no study."""

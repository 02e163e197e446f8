"""A user's repository: its settings, its inputs, and the rendering of one from the other."""

"""A model carried to another time or place: its layers, their novelty, and the change in range."""

"""Gradient boosting: losses, and many small trees on fixed bins."""

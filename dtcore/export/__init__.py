"""A tree as text, picture or code."""

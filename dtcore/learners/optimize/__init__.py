"""The best small tree that a search can find. search.py leads it, and is the place to start reading."""

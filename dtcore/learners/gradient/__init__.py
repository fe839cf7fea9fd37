"""Gradient boosting. `booster.py` grows the rounds, and `rounds.py` chooses how many."""

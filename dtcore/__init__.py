"""Exact, fast decision trees for large tables and text corpora."""

"""Readers of table files. `read.read_table` is the way in."""

"""Fuzzers of the learners and of all that reads a file. `.ci/fuzz` runs each for a short while."""

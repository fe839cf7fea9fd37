"""The asv suite, and `python -m benchmarks.compare`, which runs dtcore beside its peers."""

"""One HTML page about a fitted model, to hand to someone who will not run it. It has no scripts."""

"""Search beyond greedy growth: try out queries by the subtrees that complete them, and prune exactly."""

"""Language models: trees, an n-gram model and a cache, mixed by weights that depend on the history."""

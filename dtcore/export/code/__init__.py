"""A model as source code: its tables, the traversal in the language's words, and a wrapper that reads a row."""

"""The tree as flat arrays: how it is grown, read and applied."""

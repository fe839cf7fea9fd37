"""Compiled kernels. They check no bounds: callers pass validated arrays."""

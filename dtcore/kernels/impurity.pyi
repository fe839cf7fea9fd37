# Only other kernels call this module, through impurity.pxd.

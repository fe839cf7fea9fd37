"""The estimators: they check options, then compose the layers below."""

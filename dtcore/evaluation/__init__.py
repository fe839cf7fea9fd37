"""How good predictions are, beside a baseline. It knows no model, so the predictions may be those of several."""

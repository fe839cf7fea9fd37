"""A model as a picture. `diagram.py` decides what is shown; the other modules draw it."""

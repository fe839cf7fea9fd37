"""From raw text to sentences of tagged and lemmatised words."""

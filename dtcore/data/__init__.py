"""Tables and files as encoded columns, and the schema that repeats the encoding at prediction."""

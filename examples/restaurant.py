"""Will we wait for a table? ID3 on the twelve examples of Russell and Norvig's Artificial Intelligence."""

from pathlib import Path

import dtcore

X, y = dtcore.read_table(Path(__file__).with_name("restaurant.csv"), target="Wait")
gains = dtcore.rank_columns(X, y)
print("Gain in bits:", ", ".join(f"{column} {gain:.3f}" for column, gain in gains.items()), end="\n\n")
print(dtcore.TreeClassifier(categorical_split="multiway").fit(X, y).export("text"))

"""Fit a language model to the reference manual that ships with Python."""

import re
from pydoc_data.topics import topics

from dtcore.nlp import LanguageModel

paragraphs = (paragraph for topic in topics.values() for paragraph in topic.lower().split("\n\n"))
sentences = (re.findall(r"\w+", part) for paragraph in paragraphs for part in re.split(r"[.:?]\s", paragraph))
# Topics repeat whole passages, which would put test sentences into the training text.
text = list(dict.fromkeys(tuple(words) for words in sentences if len(words) > 3))
train, heldout, test = (
    [words for number, words in enumerate(text) if number // 10 % 10 in tenths] for tenths in (range(8), [8], [9])
)

lm = LanguageModel(n_trees=8).fit(train, heldout=heldout)
print(f"Python's reference manual: {sum(map(len, train)):,} training words, {len(lm.vocabulary):,} distinct")
print("Test text, unknown words left out:", lm.evaluate(test, skip_unknown=True))
for history in ("if the", "an exception is"):
    print(f"{history} ...", ", ".join(f"{word} {p:.2f}" for word, p in lm.top_k(history.split(), 5)))
print("A sample: the", *lm.generate(20, history=["the"]))

"""Train a tagger with no download: on Python's own source, tagged by its tokenizer and parser.

Each logical line is a sentence. A name's tag is the part it plays, which like a part of speech depends on its context.
"""

import ast
import io
import keyword
import sysconfig
import tokenize
from pathlib import Path

from dtcore.nlp import Tagger

MODULES = "argparse calendar configparser difflib ftplib inspect mailbox pickle shutil smtplib tarfile tempfile"


def roles(source: str) -> dict[tuple[int, int], str]:
    """The roles of names, by the line and column where they end."""
    found = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            found[node.func.end_lineno, node.func.end_col_offset] = "CALLED"
        elif isinstance(node, ast.arg | ast.keyword) and node.arg:
            found[node.lineno, node.col_offset + len(node.arg)] = "PARAMETER"
        elif isinstance(node, ast.Name | ast.Attribute):
            role = "ASSIGNED" if isinstance(node.ctx, ast.Store) else "READ"
            found.setdefault((node.end_lineno, node.end_col_offset), role)
    return found


def sentences(module: str) -> list[list[tuple[str, str]]]:
    source = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text(encoding="utf-8")
    known, found = roles(source), [[]]
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.NEWLINE:
            found.append([])
        elif token.type == tokenize.NAME:
            tag = "KEYWORD" if keyword.iskeyword(token.string) else known.get(token.end, "DEFINED")
            found[-1].append((token.string, tag))
        elif token.type in (tokenize.OP, tokenize.NUMBER, tokenize.STRING):
            found[-1].append((token.string[:12], tokenize.tok_name[token.type]))
    return found


tagger = Tagger(verbose=True).fit(sentence for module in MODULES.split() for sentence in sentences(module))
print(tagger.evaluate(sentences("textwrap") + sentences("gzip")))

words = ["width", ",", "height", "=", "measure", "(", "page", ",", "width", "=", "80", ")"]
print("\n" + " ".join(f"{word}/{tag}" for word, tag in tagger.tag(words)))
print("\n" + tagger.explain(words, 0))

"""A file of any length as annotated CoNLL-U, a piece at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Literal, TypeAlias

from dtcore.data.files.text import Source, read_lines
from dtcore.nlp.annotating.annotator import Annotator
from dtcore.nlp.annotating.batches import BATCH_CHARACTERS
from dtcore.nlp.annotating.document import NEWPAR, Document
from dtcore.nlp.annotating.treebank import conllu_layout
from dtcore.nlp.files.choose import detect_format
from dtcore.nlp.files.layouts import CONLLU_COLUMNS, Passage, Text
from dtcore.nlp.files.read import SAMPLE_LINES
from dtcore.nlp.files.survey import Survey

Layout: TypeAlias = Literal["raw", "tokenized", "conllu"]
LONGEST_PIECE = 4 * BATCH_CHARACTERS
_ANNOTATION = slice(CONLLU_COLUMNS.index("lemma"), CONLLU_COLUMNS.index("feats") + 1)


def annotate_file(annotator: Annotator, path: Source, layout: Layout | None, encoding: str | None) -> Iterator[str]:
    """Without `layout`, the file is raw text unless it looks like CoNLL-U."""
    unread = read_lines(path, encoding)
    sample = list(islice(unread, SAMPLE_LINES))
    lines = chain(sample, unread)
    if layout == "conllu" or (layout is None and detect_format(path, Survey(sample)) == "conllu"):
        return _filled_in(annotator, conllu_layout(path, sample).passages(lines))
    return _numbered(
        _tokenized(annotator, Text(path).passages(lines)) if layout == "tokenized" else _raw(annotator, lines)
    )


def _numbered(pieces: Iterable[tuple[Document, bool]]) -> Iterator[str]:
    """Each piece comes with whether it opens a paragraph."""
    n_done = 0
    for document, opens in pieces:
        written = document.to_conllu(first_id=n_done + 1)
        yield written if opens or not n_done else written.removeprefix(NEWPAR)
        n_done += len(document.sentences)


def _raw(annotator: Annotator, lines: Iterable[str]) -> Iterator[tuple[Document, bool]]:
    """Pieces end with a paragraph. One that is too long ends before its last sentence, which may be unfinished."""
    held: list[str] = []
    size, opens = 0, True
    for line in lines:
        if size >= BATCH_CHARACTERS and not line.isspace() and (held[-1].isspace() or size >= LONGEST_PIECE):
            document, is_whole = annotator.annotate("".join(held)), held[-1].isspace()
            held = []
            if not is_whole and len(document.sentences) > 1:
                cut = document.sentences[-1][0].start
                document, held = Document(document.text[:cut], document.sentences[:-1]), [document.text[cut:]]
            yield document, opens
            size, opens = 0, is_whole
        held.append(line)
        size += len(line)
    yield annotator.annotate("".join(held)), opens


def _tokenized(annotator: Annotator, passages: Iterable[Passage]) -> Iterator[tuple[Document, bool]]:
    ahead, behind = tee(passages)
    return zip(annotator.annotate_many(each.tokens for each in ahead), (each.opens for each in behind), strict=True)


def _filled_in(annotator: Annotator, passages: Iterable[Passage]) -> Iterator[str]:
    """The file's own lines, with new lemmas, tags and features."""
    ahead, behind = tee(passages)
    documents = annotator.annotate_many([" ".join(form.split()) for form, _ in each.tokens] for each in ahead)
    for passage, document in zip(behind, documents, strict=True):
        for row, word in zip(passage.rows, chain(*document.sentences), strict=True):
            cells = passage.lines[row].split("\t")
            cells[_ANNOTATION] = word.lemma, word.upos, word.xpos, word.feats
            passage.lines[row] = "\t".join(cells)
        yield "".join(passage.lines)

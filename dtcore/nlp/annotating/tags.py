"""UPOS, XPOS and features as one tag. The tagger predicts only those that training met, so their parts agree."""

from dtcore.nlp.annotating.document import ABSENT

_XPOS = "xpos="


def joint_tag(upos: str, xpos: str, feats: str) -> str:
    """Such as "NOUN|Number=Sing|xpos=NN", whose named parts the tagger also counts by themselves."""
    parts = [upos] if feats == ABSENT else [upos, feats]
    return "|".join(parts if xpos == ABSENT else [*parts, f"{_XPOS}{xpos}"])


def split_tag(tag: str) -> tuple[str, str, str]:
    rest, _, xpos = tag.partition("|" + _XPOS)
    upos, _, feats = rest.partition("|")
    return upos, xpos or ABSENT, feats or ABSENT


def upos_of(tag: str) -> str:
    return tag.partition("|")[0]

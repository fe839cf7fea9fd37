"""Why a token got its tag, as text."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from dtcore.data.frame import Frame
from dtcore.nlp.columns import CorpusReading
from dtcore.nlp.corpus import Codes, TokenColumn
from dtcore.nlp.tagging.evidence import BY_ALL, FOR_TREE, join_rows
from dtcore.nlp.tagging.fitted import BoundCorpus
from dtcore.tree.describe import branch_labels
from dtcore.tree.predict import decision_path
from dtcore.tree.query import show_name
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

N_TAGS, N_PIECES, N_LEVELS, N_STEPS = 5, 6, 6, 40


def explain(bound: BoundCorpus, tags: Codes, position: int) -> str:
    """`bound` is one sentence, which was given `tags`."""
    model, corpus = bound.model, bound.reading.corpus
    names, chosen = list(map(show_name, model.tags)), int(tags[position])
    word = corpus.words.codes[position]
    known = bound.reading.known[word]
    seen = f"{model.expansion.counts[known]:,} in training" if known >= 0 else "an unknown word"
    ranked = sorted(bound.predictor().next_tags(tags[:position], position + 1 == len(tags)), key=lambda pair: -pair[1])
    lines = [
        f"{corpus.words.values[word]!r} ({seen}) is {names[chosen]}",
        "probabilities: " + ", ".join(f"{names[tag]} {chance:.1%}" for tag, chance in ranked[:N_TAGS]),
    ]
    if ranked[0][0] != chosen:
        lines.append(f"{names[chosen]} wins over the whole sentence: the words that follow fit it better")
    reading = CorpusReading(model.expansion, replace(corpus, tags=TokenColumn(model.tags, tags)))
    which = "the tree" if len(model.trees) == 1 else f"the first of {len(model.trees)} trees"
    if model.evidence is None or bound.tokens is None:
        frame = CorpusReading(model.expansion, reading.corpus, np.array([position])).frame()
        return "\n".join([*lines, f"{which} asked:", *_path(model.trees[0], frame, chosen, names[chosen])])

    rows, ratios = (
        join_rows(model.evidence.rows(bound.tokens, tags, slice(position, position + 1), stage))
        for stage in (FOR_TREE, BY_ALL)
    )
    candidates = rows.codes[:, 0].tolist()
    if chosen not in candidates:
        return "\n".join([*lines, "the lexicon and the words nearby left no other candidate, so no tree was asked"])
    own = candidates.index(chosen)
    rival = int(rows.codes[own, 1])
    weights = model.evidence.weights[BY_ALL, ratios.codes[own, 1]]
    leads = (ratios.numbers[own] - ratios.numbers[candidates.index(rival)]) * weights
    pieces = model.evidence.piece_names
    lines.append(f"the weightiest evidence for {names[chosen]} over {names[rival]}, of {leads.sum():+.1f} in log odds:")
    lines += [f"  {leads[k]:+5.1f}  {pieces[k]}" for k in np.argsort(-np.abs(leads), kind="stable")[:N_PIECES]]
    frames = {tag: rows.take([candidates.index(tag)]).frame(reading) for tag in (chosen, rival)}
    if isinstance(model.grown, TreeSum):
        scores = ratios.numbers.astype(np.float64) @ weights
        chances = np.exp(scores - scores.max())
        if min(chances[own], chances[candidates.index(rival)]) < model.judged_floor:
            return "\n".join([*lines, "with so large a lead, no tree was asked"])
        return "\n".join([*lines, *_boosted_lead(model.grown, *frames.values())])
    for tag, frame in frames.items():
        lines += [f"of the candidate {names[tag]}, {which} asked:", *_path(model.trees[0], frame, 1, "right")]
    return "\n".join(lines)


def _boosted_lead(trees: TreeSum, own: Frame, rival: Frame) -> list[str]:
    """What all the trees add to a candidate's lead, and the path in the one that moves it most."""
    steps = [trees.arrays.mean[trees.leaves(frame)[0]] for frame in (own, rival)]
    leads = steps[0] - steps[1]
    most = int(np.abs(leads).argmax())
    tree = trees.trees[most]
    nodes = decision_path(tree, own)[1].tolist()
    answers = [f"  {_answer(tree, *step)}  ({tree.arrays.rows[step[1]]:,} rows)" for step in pairwise(nodes)]
    heading = f"{len(leads)} boosted trees add {leads.sum():+.1f}; tree {most + 1} adds most, {leads[most]:+.2f}"
    return [f"{heading}, and asked:", *answers] if answers else [f"{heading}, and is a single leaf"]


def _answer(tree: Tree, node: int, child: int) -> str:
    return branch_labels(tree.arrays, tree.schema, node, N_LEVELS)[int(child - tree.first_child[node])]


def _path(tree: Tree, frame: Frame, label: int, name: str) -> list[str]:
    """The answers on the one row's path, each with the probability of `label` after it."""
    nodes = decision_path(tree, frame)[1]
    chances = tree.blend(nodes).probability_of(np.full(len(nodes), label, np.int32))
    lines = []
    for (node, child), chance in zip(pairwise(nodes.tolist()), chances[1:].tolist(), strict=True):
        lines.append(f"  {_answer(tree, node, child)}  ({chance:.1%} {name}, {tree.arrays.rows[child]:,} rows)")
    if len(lines) > N_STEPS:
        lines[N_STEPS // 2 : -N_STEPS // 2] = [f"  ... {len(lines) - N_STEPS:,} more"]
    return lines or ["  nothing: it is a single leaf"]

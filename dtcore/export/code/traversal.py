"""The traversal that every exported program runs. `translate.py` reads this source and respells it.

So it keeps to what the languages share: typed locals, `if`, `while`, `for` over a range, and arithmetic. A branch on
a boolean constant is settled on export. The values here only show the types; `tables.flatten` gives the real ones.
Sums are made in the model's own order, so that tied classes stay tied.
"""

from math import exp

# MIXES: the answers are distributions of classes. CHOOSES: the class follows from the probabilities.
# SCORES: the answers add up to scores, which SOFTMAX or EXPONENTIAL may turn into the prediction.
MIXES = CHOOSES = SCORES = SOFTMAX = EXPONENTIAL = COSTS = FORKS = SMOOTHED = LINEAR = False
N_ROOTS = N_OUTPUTS = MOST_PENDING = 0
TOTAL = LEAST_LEFT = TIE_FACTOR = TIE_OFFSET = LARGEST_EXPONENT = 0.0

# For each tree. A reference below 0 is to the answer -1 - reference, here and in LOW, HIGH and MISSING.
ROOT = [0]
SCALE = [0.0]
# The score to which it adds. Below 0, its answer is a derived number, for the slot -1 - OUTPUT.
OUTPUT = [0]

# For each node. A fork has the slot -1: the fraction THRESHOLD goes to LOW, and HIGH is its next branch, or itself.
SLOT = LOW = HIGH = MISSING = [0]
THRESHOLD = [0.0]

# For each answer. It owns the terms START[answer]:START[answer + 1].
START = LABEL = PARENT = [0]
TRUST = CONSTANT = LEAST = MOST = [0.0]

# For each term: a class and its frequency, or a slot and its coefficient.
TERM = [0]
FACTOR = CENTRE = [0.0]

# For each pair of classes with a cost. Those that predict class k are COST_START[k]:COST_START[k + 1].
COST_START = TRUE_CLASS = [0]
SURCHARGE = [0.0]


def traverse(x: list[float], out: list[float]) -> int:
    """Overwrite `out` with the probabilities or the one number, and return the class. NaN in `x` is missing."""
    if FORKS:
        pending: list[int] = [0] * MOST_PENDING
        pending_share: list[float] = [0.0] * MOST_PENDING
        height: int = 0
    if CHOOSES:
        n_answers: int = 0
    best: int = 0
    common: float = 0.0
    for k in range(0, N_OUTPUTS):
        out[k] = 0.0
    for tree in range(0, N_ROOTS):
        node: int = ROOT[tree]
        share: float = 1.0
        while True:
            while node >= 0:
                if FORKS:  # noqa: SIM102
                    if SLOT[node] < 0:
                        if HIGH[node] != node:
                            pending[height] = HIGH[node]
                            pending_share[height] = share
                            height += 1
                        share *= THRESHOLD[node]
                        node = LOW[node]
                        continue
                value: float = x[SLOT[node]]
                if value > THRESHOLD[node]:
                    node = HIGH[node]
                elif value <= THRESHOLD[node]:
                    node = LOW[node]
                else:
                    node = MISSING[node]
            answer: int = -1 - node
            scale: float = SCALE[tree] * share
            if CHOOSES:
                n_answers += 1
            if MIXES:
                best = LABEL[answer]
                if SMOOTHED:
                    left: float = 1.0
                    while answer >= 0 and left > LEAST_LEFT:
                        for k in range(START[answer], START[answer + 1]):
                            out[TERM[k]] += scale * left * TRUST[answer] * FACTOR[k]
                        left *= 1.0 - TRUST[answer]
                        answer = PARENT[answer]
                    common += scale * left / N_OUTPUTS
                else:
                    for k in range(START[answer], START[answer + 1]):
                        out[TERM[k]] += scale * FACTOR[k]
            elif SCORES:
                if OUTPUT[tree] < 0:
                    x[-1 - OUTPUT[tree]] = CONSTANT[answer]
                else:
                    out[OUTPUT[tree]] += scale * CONSTANT[answer]
            else:
                result: float = CONSTANT[answer]
                if LINEAR:
                    for k in range(START[answer], START[answer + 1]):
                        if x[TERM[k]] - x[TERM[k]] == 0.0:
                            result += FACTOR[k] * (x[TERM[k]] - CENTRE[k])
                    if result > MOST[answer]:
                        result = MOST[answer]
                    elif result < LEAST[answer] or result != result:
                        result = LEAST[answer]
                out[0] += scale * result
            if FORKS:  # noqa: SIM102
                if height > 0:
                    height -= 1
                    node = pending[height]
                    share = pending_share[height]
                    continue
            break
    for k in range(0, N_OUTPUTS):
        out[k] = (out[k] + common) / TOTAL
    if EXPONENTIAL:
        if out[0] > LARGEST_EXPONENT:
            out[0] = LARGEST_EXPONENT
        out[0] = exp(out[0])
    if SOFTMAX:
        for k in range(0, N_OUTPUTS):
            if out[k] > out[best]:
                best = k
        highest: float = out[best]
        odds: float = 0.0
        for k in range(0, N_OUTPUTS):
            out[k] = exp(out[k] - highest)
            odds += out[k]
        for k in range(0, N_OUTPUTS):
            out[k] /= odds
    if CHOOSES:  # noqa: SIM102
        if n_answers > 1:
            if COSTS:
                # Going from the last class to the first finds the first of those tied for best, in one pass.
                most: float = 0.0
                for turn in range(0, N_OUTPUTS):
                    label: int = N_OUTPUTS - 1 - turn
                    merit: float = out[label]
                    for k in range(COST_START[label], COST_START[label + 1]):
                        merit -= SURCHARGE[k] * out[TRUE_CLASS[k]]
                    if turn == 0 or merit > most:
                        most = merit
                    if merit >= most * TIE_FACTOR - TIE_OFFSET:
                        best = label
            else:
                best = 0
                for k in range(1, N_OUTPUTS):
                    if out[k] > out[best]:
                        best = k
    return best

"""The probabilities of an instruction model's answers, from their tokens in a tree."""

from collections.abc import Sequence

import torch

from hsadjudicate.models.chat_template import Ids, LabelSpellings, Scores
from hsadjudicate.models.token_tree import PlainTree, TokenPath

Stems = dict[Ids, TokenPath]
"""The path of each of `LabelSpellings.stems`."""


def add_stems(tree: PlainTree, start: TokenPath, answers: LabelSpellings) -> Stems:
    stems: Stems = {}
    for stem in answers.stems:
        stems[stem] = tree.add(stems[stem[:-1]], stem[-1:]) if stem else start
    return stems


def paths_of(posts: Sequence[Stems]) -> list[TokenPath]:
    return [path for stems in posts for path in stems.values()]


def score(logits: torch.Tensor, answers: LabelSpellings) -> list[Scores | None]:
    """From the logits after `paths_of` some posts. None where they are not finite."""
    logs = logits.log_softmax(dim=1).view(-1, len(answers.stems), logits.shape[1])
    rows, tokens = map(list, zip(*answers.steps, strict=True))
    return [answers.scores(row) for row in logs[:, rows, tokens].cpu().double().numpy()]

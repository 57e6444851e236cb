"""Fine-tuning a whole encoder into a classifier, keeping the epoch with the best kappa."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.models.checkpoint import Checkpoint
from hsadjudicate.models.device import Device
from hsadjudicate.models.forward import harmless_side
from hsadjudicate.models.head import choices, class_weights
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.models.schedule import Schedule
from hsadjudicate.models.tokens import Tokeniser, Tokens
from hsadjudicate.scheme import Scheme

# A step's posts go through the model in parts of this many tokens, which bounds its memory.
PART_TOKENS = 2048
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Tuned:
    """The result of training: each epoch's validation kappa, and the epoch that was kept."""

    kappas: tuple[float, ...]
    best_epoch: int
    truncated: int


def new_classifier(checkpoint: Checkpoint, labels: Sequence[str], multi: bool = False) -> Any:
    """The checkpoint's body under a new head. Any head that it had meant other labels."""
    config = copy.deepcopy(checkpoint.model.config)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.problem_type = "multi_label_classification" if multi else "single_label_classification"
    auto: Any = AutoModelForSequenceClassification
    try:
        model = auto.from_config(config)
    except ValueError as error:
        raise InputError(
            f"transformers has no classifier for {config.model_type} models, so this one cannot "
            "be fine-tuned. `hsadjudicate infer --model` can still fit a head on it."
        ) from error
    model.base_model.load_state_dict(checkpoint.model.base_model.state_dict(), strict=False)
    return model


def _kappa(targets: Rows, predicted: Rows) -> float:
    """Cohen's. For a set, its mean over the labels that some posts have and some lack."""
    from sklearn.metrics import cohen_kappa_score

    pairs = zip(choices(targets), choices(predicted), strict=True)
    return float(np.mean([cohen_kappa_score(true, said) for true, said in pairs if np.ptp(true)]))


class FineTuner:
    def __init__(
        self,
        checkpoint: Checkpoint,
        scheme: Scheme,
        max_tokens: int,
        schedule: Schedule,
        device: Device,
    ) -> None:
        torch.manual_seed(schedule.seed)
        self._random = np.random.default_rng(schedule.seed)
        self._schedule = schedule
        self._device = device
        self._scheme = scheme
        self.model = new_classifier(checkpoint, scheme.labels, scheme.multi)
        self.max_tokens = min(max_tokens, checkpoint.max_tokens)
        self._tokenise = Tokeniser(
            copy.deepcopy(checkpoint.tokenizer),
            self.max_tokens,
            self.model.config.get_text_config().pad_token_id,
        )
        with device.explaining():
            self._side = harmless_side(self.model.eval(), self._tokenise, features=False)

    def run(
        self,
        texts: Sequence[str],
        targets: Rows,
        validation: NDArray[np.bool_],
        progress: ProgressLog,
    ) -> Tuned:
        """Train `model`, which ends on the CPU. `targets` are as for a head."""
        with self._device.explaining("Pass a smaller --batch-size"):
            self.model.to(self._device.name)
            return self._run(self._tokenise(texts), targets, validation, progress)

    def _run(
        self,
        tokens: list[Tokens],
        targets: Rows,
        validation: NDArray[np.bool_],
        progress: ProgressLog,
    ) -> Tuned:
        schedule, model = self._schedule, self.model
        train, held = np.flatnonzero(~validation), np.flatnonzero(validation)
        loss, kind = self._loss(targets[train]), torch.float if self._scheme.multi else torch.long
        optimiser = torch.optim.AdamW(model.parameters(), schedule.learning_rate, fused=True)
        steps = schedule.epochs * math.ceil(len(train) / schedule.batch_size)
        decay: Any = get_linear_schedule_with_warmup
        rate = decay(optimiser, steps // 10, steps)
        kappas: list[float] = []
        best_epoch, best = 0, {}
        for epoch in range(1, schedule.epochs + 1):
            with progress.task(f"Epoch {epoch} of {schedule.epochs}", len(tokens)) as advance:
                model.train()
                for batch in self._batches(tokens, train):
                    for rows, logits in self._logits(tokens, batch):
                        truth = torch.from_numpy(targets[rows]).to(self._device.name, kind)
                        (loss(logits, truth) / schedule.batch_size).backward()
                    if not torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
                        raise HsadjudicateError("Training diverged. Pass a lower --learning-rate.")
                    optimiser.step()
                    rate.step()
                    optimiser.zero_grad()
                    advance(len(batch))
                model.eval()
                predicted = np.empty_like(targets)
                with torch.no_grad():
                    for rows, logits in self._logits(tokens, held):
                        chosen = logits >= 0 if self._scheme.multi else logits.argmax(dim=1)
                        predicted[rows] = chosen.cpu().numpy()
                        advance(len(rows))
            kappas.append(_kappa(targets[held], predicted[held]))
            progress.say(f"Epoch {epoch}: validation kappa {kappas[-1]:.3f}.")
            if epoch == 1 or kappas[-1] > kappas[best_epoch - 1]:
                best_epoch = epoch
                best = {name: t.to("cpu", copy=True) for name, t in model.state_dict().items()}
            elif epoch - best_epoch >= schedule.patience:
                break
        model.to("cpu").load_state_dict(best)
        return Tuned(tuple(kappas), best_epoch, sum(t.truncated for t in tokens))

    def _loss(self, targets: Rows) -> torch.nn.Module:
        """Of logits and targets, summed over posts. Rare labels weigh more."""
        multi = self._scheme.multi
        sides = 2 if multi else len(self._scheme.labels)
        by_choice = [class_weights(np.bincount(row, minlength=sides)) for row in choices(targets)]
        weights = torch.tensor(np.array(by_choice)).float().to(self._device.name)
        if not multi:
            return torch.nn.CrossEntropyLoss(weights[0], reduction="sum")
        lacking, having = weights.T / len(weights)
        return torch.nn.BCEWithLogitsLoss(lacking, reduction="sum", pos_weight=having / lacking)

    def _batches(self, tokens: list[Tokens], rows: Rows) -> list[Rows]:
        """Random batches of posts of like length, so that little of the work is padding."""
        size = self._schedule.batch_size
        shuffled = self._random.permutation(rows)
        batches = []
        for start in range(0, len(rows), 20 * size):
            pool = sorted(shuffled[start : start + 20 * size], key=lambda i: len(tokens[i].ids))
            batches += [np.array(pool[at : at + size]) for at in range(0, len(pool), size)]
        return [batches[i] for i in self._random.permutation(len(batches))]

    def _logits(self, tokens: list[Tokens], rows: Rows) -> Iterator[tuple[Rows, torch.Tensor]]:
        left = np.array(sorted(rows, key=lambda i: -len(tokens[i].ids)))
        while len(left):
            width = len(tokens[left[0]].ids)
            fitting = max(1, PART_TOKENS // width)
            if not self._side:
                fitting = sum(len(tokens[i].ids) == width for i in left[:fitting])
            part, left = np.split(left, [fitting])
            batch = [tokens[i] for i in part]
            inputs = self._tokenise.padded(batch, width, self._side, self._device.name)
            yield part, self.model(**inputs).logits

"""`train`: fine-tune an encoder on a split's labels, and record what it has seen."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.inference.options import TrainOptions
from hsadjudicate.inference.training_set import (
    TrainingSet,
    labelled_posts,
    read_posts,
    skip_posts_without_text,
    teacher,
    usual_split,
)
from hsadjudicate.inference.voters.local import FineTuning
from hsadjudicate.models.head import choices, require_enough
from hsadjudicate.models.installation import require_model_libraries
from hsadjudicate.models.location import LoadError, is_hub_id, locate
from hsadjudicate.models.panels import Model
from hsadjudicate.models.preparation import RECIPES, usual_recipe
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.models.schedule import Schedule
from hsadjudicate.state.loading import load_state
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import seeded
from hsadjudicate.text import counted, loose_copy_key
from hsadjudicate.version import VERSION


@dataclass(frozen=True)
class TrainSummary:
    """What `train` did; `str` gives its line. `kappa` is the best epoch's, on validation posts."""

    out: Path
    training_posts: int
    validation_posts: int
    best_epoch: int
    kappa: float
    truncated: int

    def __str__(self) -> str:
        return (
            f"Saved epoch {self.best_epoch} to {self.out}. Trained on "
            f"{counted(self.training_posts, 'post')}; kappa {self.kappa:.3f} on "
            f"{self.validation_posts:,} for validation; {self.truncated:,} truncated."
        )


def train(
    store: Store,
    source: str,
    out: Path,
    options: TrainOptions,
    schedule: Schedule,
    progress: ProgressLog,
) -> TrainSummary:
    """`out` appears whole or not at all, and nothing that is there is overwritten."""
    require_model_libraries()
    as_typed, out = out, out.resolve()
    _require_free(out)
    with store.reading():
        skip_posts_without_text(store, progress.notify)
        state = load_state(store)
        split = options.split or usual_split(state)
        labelled = labelled_posts(store, state, teacher(options.fit_on), split)
        texts = [post.text for post in read_posts(store, labelled.posts)]
    copies = sorted(set(map(loose_copy_key, texts)))
    remedy = "Label more, or choose other labels with --fit-on or --split."
    require_enough(labelled.targets, labelled.copy_keys, str(labelled), remedy)
    held = _validation_share(labelled, schedule)

    from hsadjudicate.models.checkpoint import load
    from hsadjudicate.models.device import choose_device
    from hsadjudicate.models.finetune import FineTuner
    from hsadjudicate.models.saving import Trained, rehearse, save

    device = choose_device(options.device, "float32")
    try:
        location = locate(source)
        checkpoint = load(location)
    except LoadError as error:
        kind = HsadjudicateError if is_hub_id(source) else InputError
        raise kind(f"{source} cannot be loaded: {error}. Name a hub id or a folder.") from error
    before = checkpoint.training
    recipe = options.recipe or RECIPES[before.recipe if before else usual_recipe(Model("", source))]
    texts = [recipe.apply(text) for text in texts]
    tuner = FineTuner(checkpoint, state.scheme, recipe.max_tokens, schedule, device)
    empty_record = {"recipe": recipe.name, "text_hashes": {}}
    model = Trained(tuner.model, checkpoint.tokenizer, texts, tuner.max_tokens, empty_record)
    rehearse(model, out)
    progress.say(
        f"Fine-tuning on {labelled}: {(~held).sum():,} posts, and {held.sum():,} for validation."
    )
    progress.say(f"Running on {device.describe()}.")
    tuned = tuner.run(texts, labelled.targets, held, progress)

    record = FineTuning(
        source=location.name_or_path,
        commit=location.commit,
        recipe=recipe.name,
        trained_on=labelled.used(),
        schedule=asdict(schedule),
        validation_kappas=tuned.kappas,
        best_epoch=tuned.best_epoch,
        version=VERSION,
    )
    hashes = {
        "training": np.unique(labelled.copy_keys[~held]).tolist(),
        "validation": np.unique(labelled.copy_keys[held]).tolist(),
        "copies": copies,
        "earlier": sorted(before.seen) if before else [],
    }
    save(replace(model, record={**asdict(record), "text_hashes": hashes}), out)
    kappa = tuned.kappas[tuned.best_epoch - 1]
    return TrainSummary(
        as_typed, int((~held).sum()), int(held.sum()), tuned.best_epoch, kappa, tuned.truncated
    )


def _require_free(out: Path) -> None:
    """Found out now, not after an hour of training."""
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} already exists, and was left as it is. Name another --out.")
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be created: {error.strerror}.") from error
    if not os.access(out.parent, os.W_OK):
        raise InputError(f"{out} cannot be created: its folder is read-only.")


def _validation_share(labelled: TrainingSet, schedule: Schedule) -> NDArray[np.bool_]:
    """A share of the texts, drawn without their labels, so that other labels get the same one.

    Only a label that would be missing from a side moves a text there. In a set, a post counts for
    its rarest label.
    """
    strata = targets = labelled.targets
    if targets.ndim == 2:
        rarest = np.where(targets, targets.sum(axis=0), len(targets) + 1).argmin(axis=1)
        strata = np.where(targets.any(axis=1), rarest, -1)
    keys, first = np.unique(labelled.copy_keys, return_index=True)
    order = np.argsort(seeded(keys, schedule.seed, "validation"))
    share, chosen = round(schedule.validation * len(keys)), []
    for target in np.unique(strata):
        own = np.flatnonzero(strata[first[order]] == target)
        chosen.append(own[: min(max(1, int((own < share).sum())), len(own) - 1)])
    held = np.isin(labelled.copy_keys, keys[order[np.concatenate(chosen)]])
    if all(len(np.unique(choice)) < 2 for choice in choices(targets[held])):
        raise InputError(f"Kappa needs two labels in the validation share of {labelled}.")
    return held

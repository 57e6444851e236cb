"""What `split` was asked for. Imports nothing heavy."""

import math
from dataclasses import dataclass
from pathlib import Path

from hsadjudicate.errors import InputError
from hsadjudicate.formats.options import ANY_SPLIT
from hsadjudicate.keywords import Pairs, as_names, as_pairs, as_path, as_words
from hsadjudicate.options import SEEDS, Options, option
from hsadjudicate.records import NAME_CHARS
from hsadjudicate.text import one_line

_USUAL_NAMES = {2: ("train", "test"), 3: ("train", "dev", "test")}
_ROUNDING = 0.0101
"""It lets 33, 33 and 33 pass for thirds."""


def split_name(given: str) -> str:
    if not 0 < len(given) <= NAME_CHARS or given == ANY_SPLIT or one_line(given) != given:
        raise InputError(f'"{one_line(given[:60])}" cannot name a split. Give it a short name.')
    return given


def _share(name: str, typed: str) -> float:
    try:
        share = float(typed.removesuffix("%").replace(",", "."))
    except ValueError:
        share = math.nan
    if not 0 < share < math.inf:
        raise InputError(f'The share of {name} must be a number above 0, not "{typed}".')
    return share


def as_shares(given: Pairs) -> dict[str, float]:
    """By split, with a sum of 1. `70/10/20` stands for train, dev and test."""
    words = as_words(given)
    parts = words[0].split("/") if len(words) == 1 and "=" not in words[0] else []
    if names := _USUAL_NAMES.get(len(parts)):
        words = as_words(dict(zip(names, parts, strict=True)))
    pairs = as_pairs("split", "NAME=SHARE, as in train=70 dev=10 test=20", words, last=True)
    shares = {split_name(name): _share(name, typed) for name, typed in pairs}
    if len(shares) < len(pairs):
        raise InputError("A split is named twice. Give each one share.")
    total = math.fsum(shares.values())
    if shares and min(abs(total - 1), abs(total / 100 - 1)) > _ROUNDING:
        raise InputError(f"The shares add up to {total:g}. Make that 100, or 1.")
    return {name: round(share / total, 12) for name, share in shares.items()}


@dataclass(frozen=True)
class SplitOptions(Options):
    groups: tuple[str, ...] = option(
        "--group COLUMN",
        "Keep posts with the same value, such as an author or a thread, in one split.",
        (),
        many=True,
        read=as_names,
    )
    seed: int = option("--seed N", "Another seed gives other splits.", 0, bounds=SEEDS, type=int)
    split: str | None = option("--split NAME", "Divide only the posts of this split.")
    table: Path | None = option(
        "--from FILE",
        "Take the splits from a table with the columns id and split.",
        keyword="from_",
        read=as_path,
    )
    encoding: str = option("--encoding NAME", "That of FILE. Default: utf-8.", "utf-8")
    prefix_ids: bool = option(
        "--prefix-ids", "Where posts share an id, put the old split in front: test-42.", False
    )
    dry_run: bool = option("--dry-run", "Show the result, and change nothing.", False)
    yes: bool = option("--yes", "Do not ask before posts leave their splits.", False)

"""What `assign` is asked for."""

from dataclasses import dataclass

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import as_names
from hsadjudicate.options import SEEDS, Options, option
from hsadjudicate.state.scope_options import Where, where_option

_FROM_ONE = (1, float("inf"))


@dataclass(frozen=True)
class AssignOptions(Options):
    """The options of `hsadjudicate assign`."""

    per_post: int = option(
        "--per-post K",
        "How many people label each post.",
        bounds=_FROM_ONE,
        type=int,
        required=True,
    )
    out: str = option("--out DIR", "The folder for each person's file.", read=str, required=True)
    format: str = option(
        "--format",
        "A spreadsheet, which is the default, or a project for `annotate`.",
        "xlsx",
        choices=("xlsx", "db"),
    )
    show: tuple[str, ...] = option(
        "--show COLUMN", "Put this column beside the post.", (), many=True, read=as_names
    )
    round: str = option("--round NAME", "The round of their votes, such as pilot.", "", read=str)
    take_from: tuple[str, ...] = option(
        "--take-from NAME",
        "Hand on the posts that this person has not done. Their votes stay.",
        (),
        many=True,
        read=as_names,
    )
    sample: int | None = option(
        "--sample N", "Only so many, at random.", bounds=_FROM_ONE, heading="Posts", type=int
    )
    seed: int | None = option(
        "--seed N", "Default: the one that the round has, else 0.", bounds=SEEDS, type=int
    )
    fresh: bool = option("--fresh", "Only posts that no earlier round has.", False)
    split: str | None = option("--split NAME", "Only this split.")
    where: Where = where_option()

    def __post_init__(self) -> None:
        if self.per_post is None or self.out is None:
            raise InputError("assign needs --per-post and --out.")

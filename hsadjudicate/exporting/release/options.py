"""What `release` is asked for."""

import re
from dataclasses import dataclass
from pathlib import Path

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import Names, as_names, as_path
from hsadjudicate.options import Options, option

NO_TEXT_TAKES_NO = (
    "A column or a reason may hold a post's words, so --no-text takes no --column but an "
    "annotator's, and no --reasons. Leave one or the other out."
)


@dataclass(frozen=True)
class ReleaseOptions(Options):
    """The options of `hsadjudicate release`. `reasons` names raters, as --raters does."""

    no_text: bool = option(
        "--no-text", "Leave every post's words out, to share posts by id.", False
    )
    name: str | None = option("--name TEXT", "The dataset's name, for its card.")
    columns: tuple[str, ...] = option(
        "--column COLUMN",
        "Add a column of the posts, the annotators or the votes.",
        (),
        many=True,
        read=as_names,
    )
    reasons: Names = option(
        "--reasons A,B,...", "Add these raters' reasons, or annotators' or models'."
    )
    keep_words: tuple[str, ...] = option(
        "--keep-word WORD",
        "A word that was taken for a name or an address, and may stay.",
        (),
        many=True,
        read=as_names,
    )
    key: Path | None = option(
        "--key FILE",
        "Write who has which pseudonym to this private CSV, outside DIR.",
        read=as_path,
    )
    url: str | None = option("--url URL", "Where DIR's files will be served, for croissant.json.")

    def __post_init__(self) -> None:
        if self.url is not None and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", self.url):
            raise InputError(
                "--url takes the address that the folder will have, such as "
                "https://example.org/dataset. It is published, so it can hold no login or query."
            )
        if self.no_text and self.reasons:
            raise InputError(NO_TEXT_TAKES_NO)

"""What a user can say about how files are read and written."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import Pairs, as_list, as_pairs, as_words
from hsadjudicate.options import Options, option
from hsadjudicate.question import Condition
from hsadjudicate.records import Role

TABLE_FORMATS = ("csv", "tsv", "xlsx", "jsonl", "parquet")
ANY_SPLIT = "*"
"""As --split, it finds each post in the one split that has its id."""
_CONFLICTS = (
    ("rater_per_file", "model_per_file"),
    ("votes_column", "rater_per_file"),
    ("votes_column", "model_per_file"),
    ("votes_column", "counts"),
    ("votes_column", "time_column"),
    ("counts", "label_column"),
    ("out_of", "rater_column"),
    ("multi", "ordinal"),
)


def _reference(given: Pairs) -> str | None:
    references = as_words(given)
    if len(references) > 1:
        raise InputError("A project has one reference. Name the others with --rater.")
    return references[0] if references else None


def _counts(given: Pairs) -> dict[str, str]:
    counts = as_pairs("--count", "COL=LABEL, such as --count n_hate=HATE", given, last=True)
    if len(dict(counts)) < len(set(counts)):
        raise InputError("--count gives one column two labels. Name each column once.")
    return dict(counts)


def round_name(given: str) -> str:
    """pandas writes 1.0 for 1 in a column that has gaps."""
    return re.sub(r"^(\d+)\.0+$", r"\1", given.strip())


def _mapping(given: Pairs) -> dict[str, str]:
    return dict(as_pairs("--map", "FROM=TO, such as --map hateful=HATE", given, last=True))


@dataclass(frozen=True)
class ImportOptions(Options):
    """The options of `hsadjudicate import`.

    The words that name raters and `reasons` stay as typed, since only the file can tell whether
    `a=b` or `ann*` is a column's own name. A column's name is read with `str`, since a DataFrame's
    may be a number.
    """

    guess: bool = option(
        "--guess", "Work out the options that you leave out, and print the command.", False
    )

    text_column: str | None = option(
        "--text-column COL", "Default: text.", read=str, heading="Posts"
    )
    id_column: str | None = option(
        "--id-column COL", "Default: id, else the row number. A,B joins two.", read=str
    )
    split: str | None = option(
        "--split NAME",
        "The split of a file with no split column. '*' finds each id's own.",
        read=lambda given: given.strip() or None,
    )
    no_text: bool = option("--no-text", "Make posts that have no text.", False)

    reference: str | None = option(
        "--reference [NAME=]COL",
        "The expert labels. Default: label.",
        read=_reference,
        heading="Votes, with a column for each rater",
    )
    raters: tuple[str, ...] = option(
        "--rater [NAME=]COL",
        "A human, or several by a pattern such as 'ann*'.",
        (),
        keyword="raters",
        many=True,
        read=as_words,
    )
    predictions: tuple[str, ...] = option(
        "--predictions [NAME=]COL",
        "A model, with any probabilities in COL_p_LABEL.",
        (),
        many=True,
        read=as_words,
    )
    reasons: tuple[str, ...] = option(
        "--reason [RATER=]COL",
        "Why the rater voted so. COL alone where a row or file is one rater's, or patterns such "
        "as 'ann*=ann*_why'.",
        (),
        many=True,
        read=lambda given: tuple(dict.fromkeys(as_words(given))),
    )

    rater_column: str | None = option(
        "--rater-column COL",
        "Who voted, in a table of one vote a row.",
        read=str,
        heading="Votes in other shapes",
    )
    label_column: str | None = option(
        "--label-column COL",
        "The label there, a tool's question, or a pattern for columns that are posts.",
        read=str,
    )
    time_column: str | None = option(
        "--time-column COL", "The time there; the newest vote counts.", read=str
    )
    keep_last: bool = option(
        "--keep-last", "Where a file has a rater twice on a post, the later counts.", False
    )
    votes_column: str | None = option(
        "--votes-column COL",
        "Several votes in a cell, or a pattern for numbered slots. --rater-column then lists who "
        "gave them.",
        read=str,
    )
    counts: Mapping[str, str] = option(
        "--count COL=LABEL",
        "COL counts the votes for LABEL, or is its tick box. In a pattern, * is the rater.",
        {},
        many=True,
        read=_counts,
    )
    out_of: str | None = option(
        "--out-of N|COL", "For counts of a set's ticks: how many raters saw each post.", read=str
    )
    rater_per_file: bool = option(
        "--rater-per-file", "Each file, zip member or sheet is one human, named after it.", False
    )
    model_per_file: bool = option("--model-per-file", "The same for models.", False)

    round: str | None = option(
        "--round NAME",
        "The votes' round. A rater may vote again in another, and the latest counts.",
        read=lambda given: round_name(str(given)) or None,
        heading="Rounds",
    )
    round_column: str | None = option("--round-column COL", "Each row's round.", read=str)

    question: str | None = option(
        "--question NAME",
        "The question that the votes answer. With --labels, a new name adds one.",
        read=lambda given: str(given).strip(),
        heading="Questions and labels",
    )
    all_questions: bool = option(
        "--all-questions", "Also read every other question that the layout knows.", False
    )
    labels: tuple[str, ...] = option(
        "--labels A,B,...", "The labels, in order, until one is used.", (), read=as_list
    )
    multi: bool = option(
        "--multi", "An answer is a set of labels, parted by ; | , or #, or in a list.", False
    )
    if_: str | None = option(
        "--if QUESTION=A,B",
        "It is a follow-up, which applies only after these answers.",
        keyword="if_",
        read=lambda given: str(Condition.of(given)) if given else None,
        multiple=True,  # So that a second one is refused, and not taken in place of the first.
    )
    ordinal: bool | None = option(
        "--ordinal/--nominal",
        "Whether the labels are a scale, in their order. The project remembers it.",
    )
    mapping: Mapping[str, str] = option(
        "--map FROM=TO",
        "Read FROM as the label TO, or as no vote if TO is empty. '*=' makes every other spelling "
        "no vote, and '=TO' reads a blank answer as TO.",
        {},
        many=True,
        read=_mapping,
    )

    format: str | None = option(
        "--format NAME",
        "Default: by extension and shape.",
        read=lambda given: str(given).lower(),  # The table of layouts checks it.
        heading="Reading the file",
    )
    columns: tuple[str, ...] = option(
        "--columns A,B,...", "The columns of a file with no header.", (), read=as_list
    )
    encoding: str = option("--encoding NAME", "Default: utf-8.", "utf-8")
    sheet: str | None = option("--sheet NAME", "The sheet of a workbook.")
    quoting: str = option(
        "--quoting",
        "In CSV and TSV: refuse quotes that seem to fuse rows (default), trust all quotes, or "
        "read them as text.",
        "checked",
        choices=("checked", "standard", "none"),
    )
    raw: bool | None = option(
        "--raw/--guarded",
        "Whether our export or queue was written with --raw, where the file cannot tell.",
    )

    update: bool = option(
        "--update", "Let stored text and votes change.", False, heading="What is written"
    )
    keep_text: bool = option("--keep-text", "Take the votes, and keep the stored text.", False)
    dry_run: bool = option("--dry-run", "Show the summary and write nothing.", False)

    most_rows: int | None = None
    """For a trial: how much of each file is read."""

    def __post_init__(self) -> None:
        for pair in _CONFLICTS:
            if all(getattr(self, name) for name in pair):
                both = " and ".join(self.flags()[name].name for name in pair)
                raise InputError(f"{both} do not go together. Leave out one of them.")
        if self.out_of and not self.counts:
            raise InputError("--out-of goes with --count, which names the columns of ticks.")

    @property
    def condition(self) -> Condition | None:
        return Condition.of(self.if_) if self.if_ else None

    @property
    def per_file(self) -> bool:
        """Whether each file, zip member or sheet is one rater."""
        return self.rater_per_file or self.model_per_file


@dataclass(frozen=True)
class ExportOptions(Options):
    """The options of `hsadjudicate export`."""

    format: str | None = option("--format", "Default: by the extension.", choices=TABLE_FORMATS)
    all_questions: bool = option(
        "--all-questions", "Add the other questions, as NAME.final, NAME.source and so on.", False
    )
    only_adjudicated: bool = option(
        "--only-adjudicated", "Only posts with a decided final label.", False
    )
    no_text: bool = option(
        "--no-text", "Leave out the text and the source's own columns, to share posts by id.", False
    )
    shares: bool = option("--shares", "Add each label's share of the votes.", False)
    probabilities: bool = option("--probabilities", "Add the raters' probabilities.", False)
    long: bool = option("--long", "Write a row for each vote instead, as for crowd-kit.", False)
    all_rounds: bool = option(
        "--all-rounds", "With --long, add the votes that a later round has replaced.", False
    )
    log: bool = option("--log", "Write the decision log instead, one event a row.", False)
    raw: bool = option("--raw", "Exact CSV cells, with no guard against formulas.", False)

    def __post_init__(self) -> None:
        if self.long and (self.log or self.shares):
            raise InputError("--long writes a row for each vote, so it takes no --log or --shares.")
        if self.all_rounds and not self.long:
            raise InputError("--all-rounds needs a row for each vote. Add --long.")
        if self.log and (self.shares or self.probabilities):
            raise InputError(
                "The log holds no votes, so --log takes no --shares or --probabilities."
            )


def rater_words(options: ImportOptions) -> list[tuple[str, Role]]:
    """Each value as it was typed, and the role that it gives."""
    words = [(options.reference, Role.REFERENCE)] if options.reference else []
    words += [(word, Role.HUMAN) for word in options.raters]
    words += [(word, Role.MODEL) for word in options.predictions]
    return list(dict.fromkeys(words))


def readings(word: str) -> Iterator[tuple[str, str]]:
    """Each (name, column) that a value could mean, the whole first. The name may be empty."""
    yield "", word.strip()
    for sign in re.finditer("=", word):
        name, column = word[: sign.start()].strip(), word[sign.end() :].strip()
        if name and column:
            yield name, column


def is_pattern(word: str) -> bool:
    return "*" in word or "?" in word


@lru_cache(100)
def _expression(pattern: str) -> re.Pattern[str]:
    # fnmatch would not tell what a wildcard stood for, and takes a name's brackets as a set.
    wildcards = {"*": "(.*?)", "?": "(.)", **dict.fromkeys(" _-", "[ _-]")}
    parts = [wildcards.get(x) or re.escape(x) for x in re.sub(r"\*+", "*", pattern.strip())]
    return re.compile("".join(parts), re.IGNORECASE | re.DOTALL)


def wild_part(pattern: str, name: str) -> str | None:
    """What the pattern's `*` and `?` stand for in the name; None if it does not match."""
    match = _expression(pattern).fullmatch(name)
    return "".join(match.groups()) if match else None

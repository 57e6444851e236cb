"""A question that a project asks of its posts."""

from collections.abc import Mapping
from dataclasses import dataclass

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import Names, as_list, as_names, as_typed
from hsadjudicate.scheme import Scheme

FIRST_NAME = "label"
"""What a project's first question is called, until it is given a name."""
NOT_APPLICABLE = "(not applicable)"
"""What stands for a follow-up's answer where the parent's answer closes it."""
NAME_CHARS = 100


@dataclass(frozen=True)
class Condition:
    """When a follow-up applies: after one of these `labels` of the question named `parent`."""

    parent: str
    labels: tuple[str, ...]

    @classmethod
    def of(cls, given: "Mapping[str, Names] | Names") -> "Condition":
        """From `QUESTION=A,B`, or a dict of one question's labels."""
        words = as_names(given)
        if isinstance(given, Mapping):
            words = tuple(f"{name}={as_typed(as_list(labels))}" for name, labels in given.items())
        if len(words) != 1:
            raise InputError("A follow-up has one parent, so give --if once. Follow-ups can nest.")
        parent, _, labels = words[0].partition("=")
        if not parent.strip() or not labels.strip():
            raise InputError(f'--if takes QUESTION=A,B, such as label=HATE,OFFN, not "{words[0]}".')
        return cls(parent.strip(), as_list(labels))

    def is_met_by(self, answer: str) -> bool:
        """Whether this answer to the parent opens the follow-up. Of a set, any one label does."""
        return not set(self.labels).isdisjoint(answer.split(";"))

    def __str__(self) -> str:
        return f"{self.parent}={as_typed(self.labels)}"


@dataclass(frozen=True)
class Question:
    """With a `condition` it is a follow-up."""

    id: int
    key: str
    """What copies of the project know it by, through any rename."""
    name: str
    scheme: Scheme
    condition: Condition | None = None

    @property
    def kind(self) -> str:
        return "set" if self.scheme.multi else "scale" if self.scheme.ordinal else "choice"


def question_name(given: str) -> str:
    """The name for a new question. It must fit in `--if NAME=A` and in an export's `NAME.final`."""
    name = str(given).strip()
    if not 0 < len(name) <= NAME_CHARS or not name.isprintable() or set(name) & set("=."):
        raise InputError(
            f"A question needs a name of at most {NAME_CHARS} printable characters, with no = and "
            "no full stop."
        )
    return name

"""What the project records of how a model's votes were made. Each kind of model extends it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self, cast, get_args

from hsadjudicate.text import counted
from hsadjudicate.version import VERSION


def from_json(record: Any, stored: Mapping[str, Any]) -> Any:
    """A dataclass, with any dataclasses among its fields. Keys that it lacks are passed over."""
    values = {}
    for each in (each for each in fields(record) if each.name in stored):
        inner = next(filter(is_dataclass, (each.type, *get_args(each.type))), None)
        value = stored[each.name]
        if inner and isinstance(value, list):
            value = [from_json(inner, item) for item in value]
        elif inner and value:
            value = from_json(inner, value)
        values[each.name] = value
    return record(**values)


@dataclass(frozen=True, kw_only=True)
class LabelsUsed:
    """Whose labels, on which split, a model was fitted or trained on. No `split` means all."""

    rater: str
    final_labels: bool
    split: str | None
    posts: int
    labels_hash: str
    model_labelled: int = 0

    def __str__(self) -> str:
        whose = "the final labels" if self.final_labels else f"the labels of {self.rater}"
        split = f" of the split {self.split}" if self.split else ""
        by_model = f" ({self.model_labelled:,} model-labelled)" if self.model_labelled else ""
        return f"{whose} on {counted(self.posts, 'post')}{split}{by_model}"


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """A model's record. `source` is as `--model` takes it. Fields name the stored JSON's keys."""

    kind: ClassVar[str] = "unknown"
    """The kind's name in the stored JSON."""
    prefix: ClassVar[str] = ""
    """How a source of this kind starts."""

    source: str
    version: str = VERSION

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cast(Self, from_json(cls, stored))

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "kind": self.kind}

    @property
    def identity(self) -> str:
        """What tells the model from any other, whatever the question and the way of voting."""
        return self.source

    def fixed_settings(self) -> dict[str, object]:
        """What all of one rater's votes share. A key fits in "Since it voted, ... changed"."""
        return {"the kind of model has": self.kind}

    def changes_from(self, earlier: "Provenance") -> list[str]:
        """The keys of the fixed settings that differ."""
        before = earlier.fixed_settings()
        return [key for key, value in self.fixed_settings().items() if before.get(key) != value]

    def continued_by(self, later: Self) -> Self:
        """The record once a run with the same fixed settings has added votes."""
        return self

    def labels_used(self) -> tuple[LabelsUsed, ...]:
        """This project's labels that the model learnt from. A checkpoint's may be any project's."""
        return ()

    def example_posts(self) -> Sequence[int]:
        """The numbers of those that it is never asked about, as its prompt has their texts."""
        return ()

    def sentences(self, name: str) -> Iterator[str]:
        """What a methods section says of the rater `name`."""
        yield f"The model {name} is {self.source}."

    def quotations(self) -> Iterator[str]:
        """Texts that follow the `sentences` word for word, such as a prompt."""
        return iter(())

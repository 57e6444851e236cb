"""Declaring an option once: as a dataclass's field, which also gives its flag and its keyword."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Self

import click

from hsadjudicate.keywords import as_typed, as_words, one_of, within

SEEDS = (0, 2**63 - 1)


class Between(click.FloatRange):
    """A range of numbers that refuses nan, which click's own lets through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


@dataclass(frozen=True)
class Flag:
    """What `option` was told."""

    name: str
    metavar: str
    help: str
    default: Any
    keyword: str
    many: bool
    choices: Iterable[str] | None
    bounds: tuple[float, float] | None
    read: Callable[[Any], Any] | None
    heading: str
    settings: Mapping[str, Any]

    @property
    def is_switch(self) -> bool:
        return not (self.metavar or self.choices)

    def value(self, given: Any) -> Any:
        """The field's value, checked."""
        if self.bounds:
            within(self.name, given, *self.bounds)
        if self.choices:
            given = one_of(self.name, self.choices, given)
        return self.read(given) if self.read else given

    def words(self, given: Any) -> list[str]:
        if given is None or given == self.default:
            return []
        if self.is_switch:
            return [self.name.split("/")[0 if given else -1]]
        values = as_words(given)
        if values and "," in self.metavar and not isinstance(given, str):
            values = (as_typed(values),)
        return [word for value in values for word in (self.name, value)]


def option(
    usage: str,
    help: str,
    default: Any = None,
    *,
    keyword: str = "",
    many: bool = False,
    choices: Iterable[str] | None = None,
    bounds: tuple[float, float] | None = None,
    read: Callable[[Any], Any] | None = None,
    heading: str = "",
    repr: bool = True,
    **settings: Any,
) -> Any:
    """A field of `Options`. `usage` is `--split NAME`, `--update` or `--raw/--guarded`.

    Its keyword is named after the flag, and `read` makes the field's value from what was given.
    A `heading` in the help stands until the next one. `settings` go to `click.option`.
    """
    name, _, metavar = usage.partition(" ")
    keyword = keyword or name.split("/")[0].removeprefix("--").replace("-", "_")
    flag = Flag(
        name, metavar, help, default, keyword, many, choices, bounds, read, heading, settings
    )
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={"flag": flag})
    return field(default=default, repr=repr, metadata={"flag": flag})


@dataclass(frozen=True)
class Options:
    """The checked values of a set of flags, whether they were typed or passed from Python."""

    @classmethod
    @cache
    def flags(cls) -> dict[str, Flag]:
        """By the field's name."""
        flags, heading = {}, ""
        for each in fields(cls):
            if flag := each.metadata.get("flag"):
                heading = flag.heading or heading
                flags[each.name] = replace(flag, heading=heading)
        return flags

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """From keywords. One that is None has its default."""
        flags = {flag.keyword: (name, flag) for name, flag in cls.flags().items()}
        values = {}
        for keyword, given in keywords.items():
            if keyword not in flags:
                raise TypeError(f"got an unexpected keyword argument {keyword!r}")
            name, flag = flags[keyword]
            if given is not None:
                values[name] = flag.value(given)
        return cls(**values)

    @classmethod
    def take(cls, keywords: dict[str, Any], *only: str) -> Self:
        """`of` its own keywords, or `only` some, which it removes from among others'."""
        own = only or [flag.keyword for flag in cls.flags().values()]
        return cls.of(**{keyword: keywords.pop(keyword) for keyword in own if keyword in keywords})

    def keywords(self) -> dict[str, Any]:
        """What `of` would take to give these options. Defaults are left out."""
        values = ((flag, getattr(self, name)) for name, flag in self.flags().items())
        return {flag.keyword: value for flag, value in values if value != flag.default}

    @classmethod
    def words(cls, keywords: Mapping[str, Any]) -> list[str]:
        """Its own keywords among these, as the words of a command line. Defaults are left out."""
        flags = cls.flags().values()
        return [word for flag in flags for word in flag.words(keywords.get(flag.keyword))]

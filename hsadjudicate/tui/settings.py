"""A person's own preferences for the review screen, which do not travel with a project."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hsadjudicate.errors import InputError
from hsadjudicate.formats.settings_file import masked_words, settings_path, stored_settings
from hsadjudicate.text import listed
from hsadjudicate.tui.bindings import Keys

THEMES = ("dark", "light")


@dataclass(frozen=True)
class Settings:
    keys: Keys = field(default_factory=Keys)
    theme: str = "dark"
    masked_words: tuple[str, ...] = ()
    break_minutes: float = 0


def _keys(table: Any) -> Keys:
    if not isinstance(table, dict):
        raise InputError('keys must be a table: [keys], then lines such as undo = "z".')
    lists = {command: keys if isinstance(keys, list) else [keys] for command, keys in table.items()}
    return Keys({command: [str(key) for key in keys] for command, keys in lists.items()})


def load_settings(
    theme: str | None = None, mask: Path | None = None, break_minutes: float | None = None
) -> Settings:
    """The settings file, if there is one, with these options in place of what it says."""
    stored = stored_settings()
    try:
        known = ("keys", "theme", "mask", "break_every")
        for name in stored.keys() - set(known):
            raise InputError(f'"{name}" is not {listed(known)}.')
        if stored.get("theme", "dark") not in THEMES:
            raise InputError(f"theme must be {listed(THEMES)}.")
        minutes = stored.get("break_every", 0)
        if not isinstance(minutes, int | float) or minutes < 0:
            raise InputError("break_every must be a number of minutes.")
        keys = _keys(stored.get("keys", {}))
    except InputError as error:
        raise InputError(f"{settings_path()}: {error}") from error
    return Settings(
        keys,
        theme or stored.get("theme", "dark"),
        masked_words(mask),
        minutes if break_minutes is None else break_minutes,
    )

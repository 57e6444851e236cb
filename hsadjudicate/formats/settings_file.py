"""A person's settings file, and the list of words to mask that it may name."""

import os
import tomllib
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from hsadjudicate.errors import InputError
from hsadjudicate.formats.plain import read_text
from hsadjudicate.keywords import as_path


def settings_path() -> Path:
    given = os.environ.get("HSADJUDICATE_CONFIG")
    return as_path(given) if given else user_config_path("hsadjudicate") / "config.toml"


def stored_settings() -> dict[str, Any]:
    path = settings_path()
    try:
        return tomllib.loads(read_text(path)) if path.exists() else {}
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from error


def masked_words(mask: Path | None = None) -> tuple[str, ...]:
    """Those of this file, or else of the one that the settings name."""
    if mask is None and "mask" in (stored := stored_settings()):
        mask = settings_path().parent / as_path(str(stored["mask"]))
    lines = (line.strip() for line in read_text(as_path(mask)).splitlines()) if mask else ()
    return tuple(line for line in lines if line.strip("*"))

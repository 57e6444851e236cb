"""Adjudicate disagreements between hate-speech labels and models."""

from typing import TYPE_CHECKING

from hsadjudicate.errors import HsadjudicateError
from hsadjudicate.keywords import Names, PathName, usual_db
from hsadjudicate.version import VERSION

if TYPE_CHECKING:
    from hsadjudicate.project.project import Project

__version__ = VERSION
__all__ = ["HsadjudicateError", "Project", "__version__", "create", "open"]


def _project_class() -> "type[Project]":
    from hsadjudicate.project.project import Project  # Brings in pandas, which --help must not.

    return Project


def __getattr__(name: str) -> "type[Project]":
    if name != "Project":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _project_class()


def create(
    path: PathName, labels: Names = None, *, ordinal: bool = False, multi: bool = False
) -> "Project":
    """Start a project with these labels, or with NOT, HATE and OFFN. Overwrites nothing.

    With `ordinal`, the labels are a scale, in the order given. With `multi`, an answer is a set.
    """
    return _project_class().create(path, labels, ordinal=ordinal, multi=multi)


def open(path: PathName | None = None, *, missing_ok: bool = False) -> "Project":
    """Open a project: `path`, else the one that `HSADJUDICATE_DB` names, else hsadjudicate.db.

    With `missing_ok`, a project that is not there is created by the first import that succeeds.
    """
    return _project_class().open(path or usual_db(), missing_ok=missing_ok)

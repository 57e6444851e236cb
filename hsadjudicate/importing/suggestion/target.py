"""What a guess needs to know of the project's questions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from hsadjudicate.formats.table import column_key
from hsadjudicate.importing.labels import labels_are_open
from hsadjudicate.records import Role
from hsadjudicate.scheme import Scheme
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import answer_columns, list_imported_files
from hsadjudicate.store.posts import count_posts
from hsadjudicate.store.questions import list_questions
from hsadjudicate.store.raters import list_raters


@dataclass(frozen=True, eq=False)
class Target:
    """A question that votes may go to. Its `scheme` is None while its labels are open."""

    name: str
    has_posts: bool
    scheme: Scheme | None = None
    is_follow_up: bool = False
    roles: Mapping[str, Role] = field(default_factory=dict)
    """Of its raters, by name."""
    columns: Collection[str] = ()
    """The keys of those that its votes came from."""
    has_rater_per_file: bool = False

    def raters(self, role: Role) -> list[str]:
        return [name for name, its in self.roles.items() if its is role]


def targets_in(store: Store) -> list[Target]:
    """The project's questions, in order."""
    files = {PurePath(file.name).stem for file in list_imported_files(store)}
    found = []
    for question in list_questions(store):
        own = store.on(question.id)
        roles = {rater.name: rater.role for rater in list_raters(own)}
        found.append(
            Target(
                question.name,
                bool(count_posts(store)),
                None if labels_are_open(own) else question.scheme,
                question.condition is not None,
                roles,
                set(map(column_key, answer_columns(own))),
                any(roles.get(name) is Role.HUMAN for name in files),
            )
        )
    return found

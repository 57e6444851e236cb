"""What a run of `assign` did, and its sentences."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hsadjudicate.text import counted, listed_some, one_line


def round_in_words(name: str) -> str:
    return f'round "{one_line(name)}"' if name else "the work that has no round"


@dataclass(frozen=True)
class Workload:
    """One person's posts in the round. `assigned` includes the `new` and the `done`."""

    name: str
    new: int
    assigned: int
    done: int
    file: Path | None
    """The one that was written now."""


@dataclass(frozen=True)
class AssignSummary:
    round: str
    posts: int
    """Those that were chosen."""
    handed_out: int
    """Those of them that went to someone new."""
    per_post: int
    people: tuple[Workload, ...]
    overlap: tuple[int, int] | None
    """The fewest and the most posts that any two of these people share in the round."""
    shared: Mapping[str, int]
    """By an earlier round's name: how many of the chosen posts it has too."""
    notices: tuple[str, ...]

    @property
    def files(self) -> list[Path]:
        return [person.file for person in self.people if person.file]

    @property
    def message(self) -> str:
        round = f" in {round_in_words(self.round)}" if self.round else ""
        wanted, posts = counted(self.per_post, "annotator"), counted(self.posts, "post")
        if not self.handed_out:
            return f"Nothing new was assigned{round}: each of the {posts} has {wanted} already."
        some = f"{self.handed_out:,} of " if self.handed_out < self.posts else ""
        return f"Assigned {some}{posts}{round}, so that each has {wanted}."

    @property
    def lines(self) -> list[str]:
        """Those that follow the table of people."""
        lines = []
        if self.overlap and self.overlap[1]:
            least, most = self.overlap
            start = f"{least:,} {'or' if most - least == 1 else 'to'} " if least < most else ""
            lines.append(f"Each pair shares {start}{counted(most, 'post')}.")
        if shares := [
            f"{counted(posts, 'post')} with {round_in_words(name)}"
            for name, posts in self.shared.items()
            if posts
        ]:
            lines.append(f"This shares {listed_some(shares)}. --fresh leaves such posts out.")
        elif self.shared:
            lines.append("This shares no post with an earlier round.")
        return lines

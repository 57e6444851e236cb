"""What `split` tells of its result."""

from collections.abc import Mapping
from dataclasses import dataclass

from hsadjudicate.text import counted, listed_some


@dataclass(frozen=True)
class SplitSummary:
    """The splits as they now are, or after a `dry_run` would be. Counts are by split.

    `labels` counts the `posts` by question and final label. Excluded posts are only in `excluded`.
    `copies` counts the posts that have a copy in another split, and `moved` those that left each.
    """

    posts: Mapping[str, int]
    labels: Mapping[str, Mapping[str, Mapping[str, int]]]
    excluded: Mapping[str, int]
    copies: Mapping[str, int]
    moved: Mapping[str, int]
    notices: tuple[str, ...]
    dry_run: bool

    def table(self) -> list[list[str]]:
        """A header, and then rows with a cell for each split."""

        def row(title: str, counts: Mapping[str, int]) -> list[str]:
            return [title, *(f"{counts[split]:,}" for split in self.posts)]

        total = sum(self.posts.values()) or 1
        shares = ["share", *(f"{posts / total:.1%}" for posts in self.posts.values())]
        rows = [["", *self.posts], row("posts", self.posts), shares]
        for question, labels in self.labels.items():
            before = f"{question}: " if len(self.labels) > 1 else ""
            rows += [row(before + label, counts) for label, counts in labels.items()]
        return [*rows, row("excluded", self.excluded)] if any(self.excluded.values()) else rows

    def __str__(self) -> str:
        moved = counted(sum(self.moved.values()), "post")
        done = f"A dry run: it would move {moved}." if self.dry_run else f"Moved {moved}."
        if not self.copies:
            return f"{done} No post has a copy in another split."
        where = listed_some(f"{posts:,} in {split}" for split, posts in self.copies.items())
        return f"{done} Posts with a copy in another split: {where}."

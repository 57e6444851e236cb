"""Write docs/commands.md from the commands' help and the keys: python -m docs.make_reference"""

from collections.abc import Iterator
from pathlib import Path
from textwrap import fill

import click

from hsadjudicate.cli.main import main
from hsadjudicate.tui.bindings import ANNOTATING, GROUPS

PAGE = Path(__file__).with_name("commands.md")
OPENING = """\
# Commands

This page has each command's `--help`, and then [the screen's keys](#keys-of-the-review-screen).
`make docs` regenerates it.

Results go to standard output, and progress and messages to standard error. The exit code is 0 on
success, 2 for bad usage or input, and 1 for any other failure.
"""


def contexts(command: click.Command, parent: click.Context | None) -> Iterator[click.Context]:
    settings = {**command.context_settings, "terminal_width": 96, "max_content_width": 96}
    context = click.Context(command, parent, command.name, **settings)
    yield context
    for child in getattr(command, "commands", {}).values():
        yield from contexts(child, context)


def keys() -> str:
    lines = ["## Keys of the review screen", "", "The ids are for [rebinding](screen.md#settings)."]
    shared = ", ".join(f"`{command}`" for command in ANNOTATING)
    lines += ["", fill(f"`annotate` has the labels' keys, and {shared}.", 100)]
    for group, bindings in GROUPS.items():
        lines += ["", f"| {group} | Key | Id |", "|---|---|---|"]
        for binding in bindings:
            spelled = ", ".join(f"`{key}`" for key in binding.key.split(","))
            lines.append(f"| {binding.description} | {spelled} | `{binding.id}` |")
    return "\n".join(lines) + "\n"


def reference() -> str:
    sections = (
        f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n"
        for context in contexts(main, None)
    )
    return "\n".join([OPENING, *sections, keys()])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")

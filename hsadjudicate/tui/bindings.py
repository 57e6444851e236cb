"""Every command of the screens: its id, its title, and its default or a user's own keys.

Users' settings name the ids, so an id never changes. `action_<id>` in `actions/` does the work.
"""

import re
from collections.abc import Mapping, Sequence

from textual.binding import Binding
from textual.keys import KEY_ALIASES
from textual.keys import Keys as NamedKeys

from hsadjudicate.errors import InputError
from hsadjudicate.tui.draft import as_found


def _bind(command: str, keys: str, title: str) -> Binding:
    # The app handles priority bindings one at a time. Others bubble, and later keys overtake them.
    return Binding(keys, f"command('{command}')", title, id=command, priority=True)


DIGIT_KEYS = 9
"""With more labels than this, letters find a label.

A command's letter then comes after `PREFIX` on every question, as a label may be typed for a long
list that the post turns out not to ask.
"""
PREFIX = ":"

GROUPS = {
    "Decide": [
        *(_bind(f"decide_{n}", str(n), "Decide") for n in range(1, DIGIT_KEYS + 1)),
        _bind("confirm", "y", "Go ahead with a label that overrules a decision"),
        _bind("skip", "s,space,enter", "Go to the next undecided post"),
        _bind("undo", "u", "Undo"),
        _bind("redo", "r", "Redo"),
        _bind("note", "n", "Write a note"),
        _bind("flag", "f", "Flag for discussion, or clear the flag"),
        _bind("exclude", "X", "Exclude the post from the corpus and the figures"),
        _bind("include", "I", "Take an excluded post back"),
        _bind("tag", "L", "Add or remove tags"),
        _bind("copies", "c", "Give the post's copies the same decision"),
        _bind("tie_break", "t", "Settle a conflict with a tie-break"),
        _bind("bulk", "b", "Decide every listed post by one rule"),
    ],
    "Move": [
        _bind("next", "j,down", "Next post"),
        _bind("previous", "k,up", "Previous post"),
        _bind("next_question", "tab", "Next question of this post"),
        _bind("previous_question", "shift+tab", "Previous question"),
        _bind("next_page", "pagedown", "Next page of the list"),
        _bind("previous_page", "pageup", "Previous page"),
        _bind("first", "home", "First post"),
        _bind("last", "end", "Last post"),
        _bind("post_down", "J,shift+down", "Scroll the post down"),
        _bind("post_up", "K,shift+up", "Scroll the post up"),
        _bind("figures_down", "]", "Scroll the figures down"),
        _bind("figures_up", "[", "Scroll the figures up"),
        _bind("columns_right", "right", "Later raters' columns"),
        _bind("columns_left", "left", "Earlier raters' columns"),
    ],
    "Filter": [
        _bind("disagreement", "w", "List the queue, 2-way, 3-way or all posts"),
        _bind("status", "d", "List by status, such as undecided, flagged or excluded"),
        _bind("split", "p", "List one split, or all"),
        _bind("where", "W", "Posts with a value in one of their columns"),
        _bind("order", "o", "Order by rank, as in the file, at random, or each label in turn"),
        _bind("rank", "R", "Learn the order again, from the decisions so far"),
        _bind("against", "a", "At least N models against the reference"),
        _bind("said", "v", "Posts on which a rater gave a label, or is wrong or right"),
        _bind("tagged", "G", "Posts with a tag"),
        _bind("search", "/", "Search the posts' text"),
        _bind("matrix", "m", "Confusion matrix of two raters"),
        _bind("quality", "A", "Annotators' quality, and where one stands alone"),
        _bind("patterns", "E", "Error patterns: what goes with the models' errors"),
        _bind("clear", "escape", "Go back to the earlier list, or clear the filters"),
    ],
    "More": [
        _bind("figures", "F", "Open or close the full figures"),
        _bind("member", "l", "Choose the label of a set whose figures are given in full"),
        _bind("names", "N", "Show every voter's name and probabilities, or fewer"),
        _bind("show", "C", "Choose the columns to show beside the post"),
        _bind("guidelines", "g", "Label definitions and guidelines"),
        _bind("history", "h", "History of this post"),
        _bind("statistics", "i", "All statistics, with intervals and findings"),
        _bind("hide", "x", "Hide or show all post text"),
        _bind("mask", "z", "Mask or unmask the words of your list"),
        _bind("theme", "T", "Switch between the dark and light themes"),
        _bind("export", "e", "Export the labels"),
        _bind("palette", "ctrl+p", "Find a command by name"),
        _bind("help", "?,f1", "Help"),
        _bind("quit", "q,ctrl+c,ctrl+q", "Quit. Everything is already saved"),
    ],
}
BINDINGS = {str(binding.id): binding for group in GROUPS.values() for binding in group}

STORING = frozenset(str(binding.id) for binding in GROUPS["Decide"]) - {"skip"}
MAY_REPEAT = frozenset(str(binding.id) for binding in GROUPS["Move"]) | {"skip"}
"""The commands that run again and again while their key is held down."""

OFF_WHEN_BLIND = frozenset(
    {"bulk", "against", "said", "matrix", "quality", "patterns", "statistics", "rank"}
)
OFF_IN_AUDIT = OFF_WHEN_BLIND | {"copies", "tie_break", "disagreement", "order"}

ANNOTATING = {
    "skip": "Skip to the next post that needs an answer",
    "note": "Write a comment, before or after answering",
    "previous": "Go back a post, to see or change your answer",
    "clear": "Start a set's ticks again",
} | {
    command: BINDINGS[command].description
    for command in (
        *("undo", "redo", "next", "next_question", "previous_question", "post_down", "post_up"),
        *("guidelines", "hide", "mask", "theme", "palette", "help", "quit"),
    )
}
"""The commands that `annotate` has beside the labels' keys, with their titles there."""


_NAMES = {key.value for key in NamedKeys} | set(KEY_ALIASES) | {"space"}

_UNWRITABLE = {",": "comma", " ": "space", "\t": "tab", "\N{NO-BREAK SPACE}": "no_break_space"}
"""A keymap's entry is split at commas and stripped, so these characters go by their names."""

_KEYPAD = {
    "/": "divide",
    "*": "multiply",
    "-": "subtract",
    "+": "add",
    ".": "decimal",
    ",": "separator",
    "=": "equal",
}
"""Terminals with the kitty protocol give the keypad's characters other names."""

_NO_KEY = "unbound"
"""An empty entry in a keymap would leave the default keys in force."""


def label_number(command: str) -> int:
    """Which label the command decides, from 1. It is 0 for any other command."""
    return int(command.removeprefix("decide_")) if command.startswith("decide_") else 0


def _textual_names(keys: Sequence[str]) -> str:
    names = [_UNWRITABLE.get(key, key) for key in keys]
    names += [_KEYPAD[key] for key in keys if key in _KEYPAD]
    return ",".join(names) or _NO_KEY


def signed(label: str) -> str:
    """The two keys that spell a label such as -3 or +1. For any other label, nothing."""
    typed = label.replace("\N{MINUS SIGN}", "-")
    return typed if re.fullmatch("[-+][0-9]", typed) else ""


def digit_keys(choices: Sequence[str]) -> list[str]:
    """A digit for each of the first choices: its place from 1, unless it is a digit itself."""
    digits = list("1234567890")
    own = [choice for choice in choices if choice in digits]
    keys = [
        c if c in own else place for c, place in zip(choices, digits[:DIGIT_KEYS], strict=False)
    ]
    if len(set(keys)) == len(keys):
        return keys
    free = (digit for digit in digits if digit not in own)
    return [choice if choice in own else next(free, "") for choice in choices[:DIGIT_KEYS]]


class Keys:
    """A user's own keys: checked, named for the hints, and turned into Textual's keymap.

    A key is one character, or a name such as `f5` or `ctrl+r`. One that the user gives to a command
    is taken from the command that had it by default.
    """

    def __init__(
        self, chosen: Mapping[str, Sequence[str]] | None = None, labels: Sequence[str] = ()
    ) -> None:
        self._chosen = chosen or {}
        self.bind(labels)

    def bind(self, labels: Sequence[str], beside: Sequence[Sequence[str]] = ()) -> None:
        """Share out the keys anew, for these labels. `beside` has those of every question."""
        self.beside = tuple(beside)
        self.long_lists = [each for each in (labels, *beside) if len(each) > DIGIT_KEYS]
        self.is_typing = False
        """Whether something has been typed, which any character then adds to."""
        chosen, self.labels = self._chosen, tuple(labels)
        self.finds = len(labels) > DIGIT_KEYS
        """Whether a label is found by typing. No digit is then a fixed label's."""
        self._starts = {as_found(label)[:1] for label in labels if self.finds}
        if self.finds and any(re.search(r"\b\d", label) for label in labels):
            self._starts |= set("0123456789")
        labels = () if self.finds else labels
        self._commands: dict[str, str] = {}
        for command, keys in chosen.items():
            if command not in BINDINGS:
                raise InputError(f'There is no command "{command}". Help (?) lists the ids.')
            for key in keys:
                if len(key) != 1 and key not in _NAMES:
                    raise InputError(f'"{key}" is not a character or a key name such as ctrl+r.')
                if (other := self._commands.setdefault(key, command)) != command:
                    raise InputError(f'The key "{key}" is given to both {other} and {command}.')
        for number, key in enumerate(digit_keys(labels), start=1):
            if f"decide_{number}" not in chosen:
                self._commands.setdefault(key, f"decide_{number}")
        # A label whose own digit the user has given away falls back on the digit of its place.
        keyed = {*chosen, *self._commands.values()}
        for command, binding in BINDINGS.items():
            is_left_out = command in keyed or (self.finds and label_number(command))
            for key in () if is_left_out else binding.key.split(","):
                self._commands.setdefault(key, command)
        self._keys = {
            command: [key for key, bound in self._commands.items() if bound == command]
            for command in BINDINGS
        }
        self.spelled = {
            typed: f"decide_{number}"
            for number, typed in enumerate(map(signed, labels), start=1)
            if typed and typed[0] not in self._commands
        }
        """The commands of the labels that can also be typed as they are written, sign first."""
        self._hints = {name: typed for typed, name in self.spelled.items() if name not in chosen}

    def for_labels(self, labels: Sequence[str]) -> "Keys":
        """These keys in a project, where a label that is a digit has that digit for its key."""
        return Keys(self._chosen, labels)

    def keymap(self) -> dict[str, str]:
        """Only what differs from the bindings, as Textual applies it anew at every key press."""
        names = {command: _textual_names(keys) for command, keys in self._keys.items()}
        return {command: keys for command, keys in names.items() if keys != BINDINGS[command].key}

    def command_for(self, key: str) -> str | None:
        return self._commands.get(key)

    def types(self, key: str) -> bool:
        """Whether the key starts to find a label, whatever command it has."""
        is_text = len(key) == 1 and (key.isalpha() or not key.isascii() or key in self._starts)
        return bool(self.long_lists) and is_text and key != PREFIX

    def is_prefix(self, key: str | None, typed: str) -> bool:
        """Whether the key leads to a command. After `typed`, it may be a part of a label."""
        if key != PREFIX or not self.long_lists:
            return False
        labels = (as_found(label) for each in self.long_lists for label in each)
        return not typed or not any(as_found(typed + key) in label for label in labels)

    def sign_for(self, key: str) -> str:
        """The sign that this key types, if that is how some label starts."""
        return next((each[0] for each in self.spelled if key in (each[0], _KEYPAD[each[0]])), "")

    def all_for(self, command: str) -> list[str]:
        """The command's keys, as they are typed now."""
        return [
            PREFIX + key if self.types(key) or (self.is_typing and len(key) == 1) else key
            for key in self._keys.get(command, ())
        ]

    def __getitem__(self, command: str) -> str:
        """The key to name in a hint. A command that has lost its keys is still in the palette."""
        bound = self.all_for(command) or self.all_for("palette")
        return self._hints.get(command) or next(iter(bound), "(no key)")

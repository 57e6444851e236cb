"""Seeded input of every kind in a real terminal. HSADJUDICATE_INPUTS sets how many steps."""

import os
import random
from itertools import cycle

from hsadjudicate.tui.terminal_input import PATIENCE_SECONDS
from tests.durability.terminal import NOT_KEYS, Terminal
from tests.questions import answers, make_open
from tests.sample import annotated, decided, make_project, order_of

STEPS = int(os.environ.get("HSADJUDICATE_INPUTS", "14"))
LABELS = {"1": "NOT", "2": "HATE", "3": "OFFN"}


class Typist:
    """Each step sends one kind of input, and gives the label keys in it that were aimed."""

    def __init__(self, terminal, seed):
        self.terminal, self.draw = terminal, random.Random(seed)

    def labels(self):
        return "".join(self.draw.choices("123", [6, 1, 1], k=self.draw.randint(1, 6)))

    def in_parts(self, text):
        cuts = sorted(self.draw.sample(range(1, len(text)), self.draw.randint(0, 2)))
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            self.terminal.type(text[start:end])
            self.terminal.pause(self.draw.choice([0.01, 0.12, 0.25, 0.6]) if end else 0)

    def one_read(self):
        self.terminal.type(keys := self.labels())
        return keys

    def quick_typing(self):
        for key in (keys := self.labels()):
            self.terminal.type(key)
            self.terminal.pause(1 / 12)
        return keys

    def held_key(self):
        key = self.draw.choice("123")
        self.terminal.hold(key, self.draw.uniform(0.25, 0.66), self.draw.uniform(25, 30))
        return key

    def code_between_keys(self):
        self.terminal.type(before := self.labels())
        self.in_parts(self.draw.choice(NOT_KEYS))
        self.terminal.type(after := self.labels())
        return before + after

    def code_with_no_end(self):
        code = self.draw.choice(NOT_KEYS)
        self.terminal.type(code[: self.draw.randrange(2, len(code))])
        self.terminal.pause(PATIENCE_SECONDS + 0.5)
        return self.one_read()

    def paste(self):
        self.in_parts(f"\x1b[200~{self.labels()} us\r{self.labels()}\x1b[201~")
        return ""

    def unmarked_paste(self):
        self.terminal.type(f"{self.labels()} of us said {self.labels()}\r")
        return ""


KINDS = ["one_read", "quick_typing", "held_key", "code_between_keys", "code_with_no_end"]
KINDS += ["paste", "unmarked_paste"]


def take_steps(terminal, count, progress, check):
    """After each, wait for `progress` to count the aimed keys, and `check` them. Gives them."""
    steps, aimed = (KINDS * count)[:count], ""
    random.Random(0).shuffle(steps)
    terminal.wait_for(progress.format(0))
    for seed, kind in enumerate(steps):
        aimed += getattr(Typist(terminal, seed), kind)()
        terminal.pause(0.3)
        terminal.read(0)
        terminal.wait_for(progress.format(len(aimed)), patience=30)
        assert check(aimed), (seed, kind)
    return aimed


def test_what_is_stored_is_what_was_aimed():
    posts = 12 * STEPS
    make_project(["NHHH"] * posts)

    def expected(aimed):
        return {f"p{number}": LABELS[key] for number, key in enumerate(aimed, start=1)}

    with Terminal("review", "--order", "file") as terminal:
        aimed = take_steps(terminal, STEPS, "List {:,} of", lambda x: decided() == expected(x))
        terminal.type(f"b1\x1b[B\r{'k' * 5}s")
        terminal.wait_for(f"List {posts:,} of")
        aimed = aimed.ljust(posts, "1")
        for key, rate in [("2", 30), ("3", 11)]:
            terminal.hold(key, 0.3, rate)
        terminal.type("q")
        terminal.pause(0.5)
        assert terminal.process.wait(30) == 0
    assert decided() == expected(aimed)


def test_the_votes_that_are_stored_are_those_that_were_aimed_and_outlast_a_kill():
    make_project(["NHHH"] * 6 * STEPS)
    order = order_of("ana")

    def is_stored(aimed):
        cast = zip(order, aimed, strict=False)
        return annotated() == {("label", post): LABELS[key] for post, key in cast}

    with Terminal("annotate", "--as", "ana", columns=80, rows=24) as terminal:
        aimed = take_steps(terminal, STEPS // 2, "as ana  {:,} of", is_stored)
    assert is_stored(aimed)
    assert order_of("ana") == order[len(aimed) :]


def test_each_question_takes_only_the_keys_that_were_aimed_at_it():
    make_open(STEPS)
    # Each key, what it brings into view, and the answer that it stores.
    script = [
        ("2", "▶ kind  open", ("label", "HATE")),
        ("2", "Enter accepts race ", ("kind", "threat")),
        ("3", "Enter accepts race;faith", None),
        ("\r", "▶ label  open", ("target", "race;faith")),
    ]
    expected, post = {}, 0
    with Terminal("review", "--order", "file", columns=80, rows=24) as terminal:
        terminal.wait_for("▶ label  open")
        for seed, (key, result, stored) in zip(range(STEPS // 2), cycle(script)):
            typist = Typist(terminal, seed)
            typist.in_parts(typist.draw.choice(NOT_KEYS))
            terminal.pause(0.3)
            typist.draw.choice([typist.paste, typist.unmarked_paste])()
            terminal.pause(0.3)
            terminal.hold(key, typist.draw.uniform(0.25, 0.66), typist.draw.uniform(25, 30))
            terminal.read(0)
            terminal.wait_for(result, patience=30)
            if stored:
                expected[stored[0], f"p{post}"] = stored[1]
            post += key == "\r"
            assert answers() == expected, seed

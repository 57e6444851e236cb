from itertools import combinations

import pytest
from textual.events import Key, MouseMove, Paste

from hsadjudicate.tui.bindings import BINDINGS
from hsadjudicate.tui.terminal_input import AfterEscape, InputParser, Unreadable
from tests.durability.terminal import NOT_KEYS


def parsed(*parts):
    """The messages for reads, given as text, and the seconds between them, given as numbers."""
    now, messages = [0.0], []
    parser = InputParser(clock=lambda: now[0])
    for part in (*parts, 10):
        if isinstance(part, str):
            messages += parser.feed(part)
        else:
            now[0] += part
            messages += parser.tick()
    return messages


def keys(*parts):
    return [message.key for message in parsed(*parts) if isinstance(message, Key)]


@pytest.mark.parametrize("code", NOT_KEYS, ids=ascii)
@pytest.mark.parametrize("delay", [0, 0.05, 0.25, 1.2])
def test_no_part_of_a_code_is_a_key_wherever_it_is_cut(code, delay):
    assert keys(f"1{code}2") == ["1", "2"]
    for one, two in combinations(range(1, len(code) + 1), 2):
        found = keys("1" + code[:one], delay, code[one:two], delay / 6, code[two:] + "2")
        assert [key for key in found if key != "escape"] == ["1", "2"], (one, two)


@pytest.mark.parametrize(
    ("start", "rest"),
    [("\x1b[<35;1", "12;21M"), ("\x1b[?62;1", "c"), ("\x1b", "[>41;330;0c"), ("\x1b[200~1", "2 3")],
)
def test_the_rest_of_a_code_is_known_after_any_delay(start, rest):
    assert set(keys(start, 60, rest)) <= {"escape"}


def test_the_key_for_error_patterns_can_follow_the_escape_that_leaves_one():
    key = BINDINGS["patterns"].key
    assert keys("\x1b", 0.3, key) == ["escape", key]


def test_a_report_in_parts_still_counts():
    assert [type(m) for m in parsed("\x1b[<35;1", 0.25, "12;21M")] == [MouseMove]


@pytest.mark.parametrize("start", ["\x1b[<35;1", "\x1b[", "\x1b]11;rgb", "\x1bP", "\x1b[200~abc"])
def test_a_code_that_never_ends_is_reported_and_typing_comes_back(start):
    assert isinstance(parsed(start)[0], Unreadable | Paste)
    assert keys(start, 2, "123", 0.1, "j") == ["1", "2", "3", "j"]
    assert keys(start, 2, "\x1b[49;1;49u") == ["1"]
    assert keys(start, *[0.1, "1"] * 30)[-10:] == ["1"] * 10


def test_a_paste_is_whole_even_if_its_start_was_lost():
    for parts in (["\x1b[200~1\n", 0.3, "2\x1b[20", 0.3, "1~"], ["1\n2\x1b[201~"]):
        assert [message.text for message in parsed(*parts)] == ["1\n2"]


def test_every_kind_of_key_still_arrives():
    sent = "é\r\x7f\x1b[A\x1bOB\x1b[1;2B\x1b[6~\x1b[[A\x1bOq\x1b[50;1;50u\x1b[27u\x1bb\x1b\x1b"
    expected = "é enter backspace up down shift+down pagedown f1 1 2 escape ctrl+left escape escape"
    assert keys(sent) == expected.split()
    assert keys("\x1b[", 0.3, "B") == ["down"]


def test_a_key_that_follows_escape_is_a_key_of_its_own():
    assert keys("\x1b", 0.02, "1") == keys("\x1b", 0.5, "1") == ["escape", "1"]
    assert [type(message) for message in parsed("\x1b1")] == [AfterEscape]
    assert keys("\x1bO", 0.3, "s") == []

"""Windows gives redirected output an 8-bit code page, and a cluster may have no locale at all."""

import io
import json
import sys
from pathlib import Path

import pytest

from hsadjudicate.cli.main import main
from tests.sample import make_project

NAME = "žąsis 🦆"


@pytest.fixture
def output(monkeypatch):
    def output(encoding, *arguments, terminal=False):
        class Sink(io.BytesIO):
            def isatty(self):
                return terminal

        sinks = {name: Sink() for name in ("stdout", "stderr")}
        with monkeypatch.context() as patch:
            for name, sink in sinks.items():
                patch.setattr(sys, name, io.TextIOWrapper(sink, encoding, write_through=True))
            assert not main(list(arguments), standalone_mode=False)
            return b"".join(sink.getvalue() for sink in sinks.values())

    return output


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.pictures
def test_redirected_output_is_utf8_whatever_the_system_prefers(output, encoding):
    Path("posts.csv").write_text(f"id,text,{NAME},b\n1,{NAME},hate,NOT\n2,y,NOT,NOT\n", "utf-8")
    for arguments in (
        ["import", "posts.csv", "--rater", NAME, "--rater", "b"],
        ["raters", "list"],
        ["guidelines", "--define", f"NOT={NAME}"],
        ["guidelines"],
        ["queue"],
        ["decide", "1", "NOT", "--as", NAME],
        ["stats"],
        ["export", "-"],
        ["export", f"{NAME}.csv"],
        ["report", f"{NAME}.md"],
        ["backup", f"{NAME}.db"],
        ["merge", f"{NAME}.db"],
    ):
        shown = output(encoding, *arguments).decode("utf-8")
        assert NAME in shown or "--define" in arguments, arguments
    assert NAME in str(json.loads(output(encoding, "stats", "--json").decode("ascii")))


def test_a_terminal_gets_escapes_for_what_its_encoding_lacks(output):
    make_project(texts=[f"é {NAME}"])
    assert b"\xe9 \x9e\\u0105sis \\U0001f986" in output("cp1252", "queue", terminal=True)

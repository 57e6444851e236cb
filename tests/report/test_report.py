import hashlib
import json
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import hsadjudicate
from hsadjudicate.exporting import reports
from hsadjudicate.inference.precomputed import read_precomputed
from hsadjudicate.report import figures
from hsadjudicate.report.document import Bullets, Heading, Paragraph, PrintedTable, Quote
from hsadjudicate.report.render import latex, render
from hsadjudicate.store.raters import list_raters, set_provenance
from hsadjudicate.text import one_line
from tests.report.studies import audit_order, decide, import_study, write_csv

HOSTILE = [
    *("[/", "[URL] hi", ":fire:", "\x1b[2J", "\u202e", "<script>", "50% & $x_1$", "=1+1"),
    *("a|b", "[1](x)", "[x]: y", "![i](j)", "# h", "- i", "1. n", "**b**", "`c`", "&amp;", "---"),
    *("\\input{x}", "^^5c", "~{}", "*", "two\nlines", "www.example.org", "<< 1 >>", "žodis 中 😀"),
]


def blocks_with(text):
    table = PrintedTable(
        f"T {text} t", [text, text], [[text, "-1.0 [-2.0, 0.5]"]] * 2, notes=[text]
    )
    return [Heading(text), Paragraph(text), Bullets([text]), Quote(text), table]


def tags_and_text(page):
    body = page.rpartition("</nav>")[2]
    return re.findall(r"</?\w+", body), unescape(re.sub(r"<[^>]*>", "", body))


@pytest.fixture
def undrawn(monkeypatch):
    """Charts take most of a report's time, so tests of its words leave them out."""
    monkeypatch.setattr(reports, "draw", lambda *_: {})


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_hostile_text_stays_literal_in_every_kind_of_block(form):
    def shown(text):
        page = render(blocks_with(text), "title", form, "figures")
        return tags_and_text(page if form == "html" else MarkdownIt("js-default").render(page))

    tags, plain = shown("PLAIN")
    assert plain.count("PLAIN") == 10
    for text in HOSTILE:
        assert shown(text) == (tags, plain.replace("PLAIN", one_line(text))), text


def test_latex_escapes_commands_ligatures_and_characters_that_fonts_lack():
    assert latex(r"50% & $x_1$ \a{}") == r"50\% \& \$x\_1\$ \textbackslash{}a\{\}"
    assert latex("[a--b] žė 中") == r"{}[a-{}-b] žė \unichar{4E2D}{中}"


def test_latex_compiles_with_hostile_text_and_any_character():
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    characters = " ".join(map(chr, [*range(0x600), *range(0x1E00, 0x2800), 0xFEFF, 0xFFFD]))
    blocks = [block for text in HOSTILE for block in blocks_with(text)]
    blocks += [Paragraph(characters), PrintedTable("long", ["a"], [["b"]] * 100)]
    Path("r.tex").write_text(render(blocks, "a_b.db", "latex", "figures"), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "r.tex"], capture_output=True)
    assert done.returncode == 0, re.findall(rb"^!.*", done.stdout, re.MULTILINE)


@pytest.mark.pictures
def test_html_is_self_contained_and_its_figures_are_saved_for_a_paper(run):
    import_study(run, names=("50% & $x_1$", "_中\\frac", "<script>"))
    run("report", "My report.html", "--split", "test")
    page = Path("My report.html").read_text(encoding="utf-8")
    assert re.findall(r'src="([^,]*),', page) == ["data:image/png;base64"] * 4
    assert "<script" not in page
    assert "secret text" not in page
    (folder,) = Path().glob("my-report-*-figures")
    for subject in ("distribution", "disagreement", "accuracy", "kappa"):
        assert (folder / f"split-test-{subject}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"split-test-{subject}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.pictures
def test_charts_show_the_figures_of_the_tables(run, monkeypatch):
    import_study(run)
    canvases = []
    monkeypatch.setattr(figures, "_saved", lambda canvas, _: canvases.append(canvas) or b"")
    run("report", "r.md", "--split", "test")
    view = json.loads(run("stats", "--json", "--split", "test").stdout)["original"]
    accuracy, heat_map = (canvas.axes[0] for canvas in canvases[4::2])
    assert [bar.get_width() for bar in accuracy.patches] == [
        figure["value"] for figure in view["accuracy"].values()
    ]
    columns = [label.get_text() for label in heat_map.get_xticklabels()]
    rows = [label.get_text() for label in heat_map.get_yticklabels()]
    cells = {
        (columns[text.get_position()[0]], rows[text.get_position()[1]]): text.get_text()
        for text in heat_map.texts
    }
    assert cells == {(pair["a"], pair["b"]): f"{pair['value']:.2f}" for pair in view["cohen"]}
    for link in re.findall(r"\]\((.*?)\)", Path("r.md").read_text(encoding="utf-8")):
        assert Path(link).exists()


def test_a_report_covers_each_split_and_view_with_the_figures_of_stats(run, undrawn):
    import_study(run)
    decide(run, audit_order(run, 200))
    run("report", "r.md")
    parts = Path("r.md").read_text(encoding="utf-8").split("\n## ")[5:]
    for part, options in zip(parts, [[], ["--split=train"], ["--split=test"]], strict=True):
        found = json.loads(run("stats", "--json", *options).stdout)
        assert "From the vote of expert to the final label" in part
        for view in ("original", "resolved", "estimated"):
            kappa = "{value:.3f} [{low:.3f}, {high:.3f}]".format(**found[view]["kappa"]["a"])
            assert f"| a | {view}{' †1' if view == 'resolved' else ''} | {kappa} |" in part


def test_methods_give_the_recorded_facts_and_name_a_dependent_model(run, undrawn):
    rows = [["1", "one", "PRFN", "NOT", "NOT", "NOT"], ["2", "two", "HATE", "NOT", "HATE", "HATE"]]
    table = write_csv("t.csv", [["id", "text", "gold", "own", "headed", "given"], *rows])
    models = [f"--predictions={name}" for name in ("own", "headed", "given")]
    run("import", table, "--reference=gold", *models)
    with hsadjudicate.open() as project:
        _, own, headed, _ = list_raters(project.store)
        real = read_precomputed("hasoc2019", "light").provenance
        facts = {"source": "org/m", "commit": "abc123"}
        classifier = replace(real["toxicbert"], **facts, label_mapping={"normal": "NOT"})
        set_provenance(project.store, own.id, classifier.to_json())
        fitted_on = replace(real["bert"].fitted_on, rater="gold", posts=2)
        encoder = replace(real["bert"], **facts, fitted_on=fitted_on)
        set_provenance(project.store, headed.id, encoder.to_json())
    run("report", "r.html")
    _, text = tags_and_text(Path("r.html").read_text(encoding="utf-8"))
    for fact in (
        hashlib.sha256(Path(table).read_bytes()).hexdigest(),
        f"hsadjudicate {hsadjudicate.__version__}",
        "“PRFN” as NOT",
        "own is org/m at commit abc123, run in float32",
        "“normal” as NOT",
        "fitted on the labels of gold on 2 posts of the split train",
        "predictions of given were imported",
        "seed 0",
    ):
        assert fact in text
    assert re.findall(r"(\w+) is not independent of the reference", text) == ["headed"]


def test_post_text_appears_only_when_asked_for(run, undrawn):
    import_study(run)
    run("report", "r.tex", "--examples", 2, "--split", "test")
    queue = run("queue", "--limit", 2, "--split", "test").stdout
    quoted = re.findall(r"secret text \d+", Path("r.tex").read_text(encoding="utf-8"))
    assert len(quoted) == 2
    assert quoted == re.findall(r"secret text \d+", queue)


def test_posts_with_no_votes_make_a_report_with_no_figures(run):
    run("import", write_csv("bare.csv", [["id", "text"], ["1", "alone"]]))
    assert run("report", "r.html").stdout == "Wrote r.html.\n"
    assert not Path("r-figures").exists()


@pytest.mark.pictures
def test_a_failed_report_leaves_earlier_files_as_they_were(run, monkeypatch):
    import_study(run)
    monkeypatch.setattr(figures, "_saved", lambda *_: b"new")
    Path("r-figures/split-test-kappa.pdf").mkdir(parents=True)
    earlier = [Path("r.md"), Path("r-figures/split-test-accuracy.png")]
    for path in earlier:
        path.write_text("earlier")
    assert "is a folder" in run("report", "r.md", "--split", "test", code=2).stderr
    assert 'no split "dev"' in run("report", "r.md", "--split", "dev", code=2).stderr
    assert ".html, .md or .tex" in run("report", "r.docx", code=2).stderr
    assert [path.read_text() for path in earlier] == ["earlier"] * 2
    assert not list(Path().rglob(".hsadjudicate-*"))


def test_a_report_never_replaces_the_project(run):
    run("import", write_csv("bare.csv", [["id", "text"], ["1", "alone"]]), "--db", "p.md")
    assert "is the project file" in run("report", "p.md", "--db", "p.md", code=2).stderr
    assert json.loads(run("stats", "--json", "--db", "p.md").stdout)["posts"] == 1

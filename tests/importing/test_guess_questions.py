"""`import --guess` on tables that answer several questions, or take sets of labels."""

import json
import random
from pathlib import Path

import pytest

from hsadjudicate.importing.suggestion import sample
from tests.importing.stored import answers, kept_columns, query, questions, texts
from tests.importing.tables import Study, commands, write

CASES = Path(__file__).parent / "cases"
KINDS = {
    f"{group}.{n} {words}": f"{group}. {name}"
    for group, name in enumerate(("threats, plans and calls", "scorn", "spite", "bias"), 1)
    for n, words in enumerate(("said outright", "hinted, or joked about", "put at length " * 5), 1)
    for words in [words.strip()]
}
ABUSE = ("homophobia", "obscene", "insult", "racism")


def guess(run, table, *more, name="t.csv", code=0):
    return run("import", write(table, name), "--guess", *more, code=code)


def every_vote(db="hsadjudicate.db"):
    return sorted(query("SELECT * FROM question_votes", db), key=repr)


def nested(size=90, seed=0, filler="NULL"):
    """One label for each post on three levels."""
    study = Study(("NOT", "OFF UNT", "OFF TIN IND", "OFF TIN GRP"), size, seed)
    levels = zip(*([*x.split(), filler, filler][:3] for x in study.truth), strict=True)
    columns = dict(zip(("subtask_a", "subtask_b", "subtask_c"), map(list, levels), strict=True))
    return {"id": [f"{seed}-{n}" for n in study.ids], "tweet": study.texts, **columns}


NESTED = {
    "subtask_a": "NOT,OFF",
    "subtask_b": "TIN,UNT if subtask_a=OFF",
    "subtask_c": "GRP,IND if subtask_b=TIN",
}


@pytest.mark.parametrize("filler", ["NULL", "none", "NONE", "NA", ""])
def test_follow_ups_nest_and_the_printed_commands_give_the_same_project(run, filler):
    shown = commands(guess(run, table := nested(filler=filler)).stdout)
    assert (questions(), kept_columns()) == (NESTED, [])
    assert list(answers("subtask_c").values()) == [x for x in table["subtask_c"] if x != filler]
    for command in shown:
        run(*command, "--db", "again.db")
    assert every_vote("again.db") == every_vote()


def test_a_second_file_goes_into_the_questions_that_exist(run):
    guess(run, nested())
    guess(run, small := nested(size=4, seed=1), name="dev.csv")
    assert questions() == NESTED
    assert len(answers("subtask_a")) == 90 + len(small["id"])
    guess(run, {"id": ["2-1", "2-2"], "text": ["a b", "c d"], "label": ["UNT", "TIN"]})
    assert answers("subtask_b")["2-1", "expert"] == "UNT"


def test_with_a_name_only_that_question_is_guessed(run):
    guess(run, table := nested(), "--question", "subtask_a")
    assert list(questions()) == ["subtask_a"]
    guess(run, table, "--question", "subtask_b")
    assert questions() == {x: NESTED[x] for x in ("subtask_a", "subtask_b")}
    guess(run, table, "--question", "aim", "--label-column", "subtask_c")
    assert questions()["aim"] == NESTED["subtask_c"]


def test_a_finer_label_that_repeats_the_harmless_one_is_no_second_rater(run):
    study = Study(("OTHER", "OTHER", "ABUSE", "INSULT"))
    coarse = [x if x == "OTHER" else "OFFENSE" for x in study.truth]
    guess(run, {"text": study.texts, "step_1": coarse, "step_2": study.truth})
    assert questions() == {"step_1": "OTHER,OFFENSE", "step_2": "ABUSE,INSULT if step_1=OFFENSE"}


def test_many_boxes_that_exclude_each_other_are_a_set_in_any_language(run):
    study = Study(("a", "b", "c", "d", "e", "ab"))
    names = dict(zip("abcde", ("wiek", "wiara", "rasa", "płeć", "inne"), strict=True))
    guess(
        run,
        {"text": study.texts} | {x: [int(y in z) for z in study.truth] for y, x in names.items()},
    )
    assert questions() == {"label": f"any of {','.join(names.values())}"}


def test_too_few_rows_show_no_follow_up(run):
    guess(run, nested(size=8))
    assert questions() == {x: its.partition(" if")[0] for x, its in NESTED.items()}


def test_posts_that_came_first_leave_no_empty_question(run):
    table = nested()
    run("import", write({"id": table["id"], "text": table["tweet"]}))
    guess(run, table)
    assert list(questions().values())[:2] == ["NOT,OFF", "TIN,UNT if label=OFF"]


def test_a_long_list_of_numbered_labels_in_rows_of_votes_and_then_the_reference(run):
    study, rows = Study((*KINDS, *["none"] * 12), size=96), []
    for who in ("3", "7", "12", None):
        for post, text, kind in zip(study.ids, study.texts, study.votes(), strict=True):
            label = "not sexist" if kind == "none" else "sexist"
            row = {"doc_id": post, "text": text, **({"annotator": who} if who else {})}
            said = {"sexist": label, "category": KINDS.get(kind, kind), "vector": kind}
            rows.append(row | {f"label_{x}": its for x, its in said.items()})
    alone = commands(guess(run, rows[-96:], "--db", "gold.db").stdout)
    assert ["--reference" in command for command in alone] == [False] * 3
    guess(run, rows[:-96])
    guess(run, rows[-96:], name="aggregated.csv")
    found = questions()
    assert found["label_vector"].startswith("1.1 said outright,1.2 hinted, or joked about,1.3")
    assert [x.partition(" if ")[2] for x in found.values()] == ["", *["label_sexist=sexist"] * 2]
    assert answers("label_vector") == {
        (row["doc_id"], row.get("annotator", "expert")): row["label_vector"]
        for row in rows
        if row["label_vector"] != "none"
    }


def chats(size=120):
    """By post and rater: a step of a scale, and the boxes that its rater then ticked."""
    rng, found = random.Random(0), {}
    for post in range(size):
        usual = rng.choice(["1", "1", "0", "-1", "-2"])
        for who in rng.sample(["Annotator1", "Annotator2", "Annotator3"], 2):
            step = usual if rng.random() < 0.8 else "1"
            boxes = {f"is_abuse.{x}": int(x == step) for x in ("1", "0", "-1", "-2")}
            for n, box in enumerate(("racist", "sex_harassment", "ableist")):
                boxes[box] = int(step[0] == "-" and post >> n & 1)
            for n, box in enumerate(("target.individual", "target.system")):
                boxes[box] = int(step[0] == "-" and post % 2 == n)
            found[post, who] = boxes
    return found


@pytest.mark.parametrize("is_long", [True, False])
def test_boxes_for_a_scale_and_for_the_sets_that_follow_it(run, is_long):
    ticks, said = chats(), Study(size=120).texts
    posts = [{"conv_id": n, "agent": f"why do you say {x}", "user": x} for n, x in enumerate(said)]
    rows = [posts[post] | {"annotator_id": who} | boxes for (post, who), boxes in ticks.items()]
    if not is_long:
        first = next(iter(ticks))
        twice = {box: f"{1 - tick}, {tick}" for box, tick in ticks[first].items()}
        cells = ticks | {first: twice}
        rows = [
            post
            | {
                f"Annotator{who}_{box}": cells.get((n, f"Annotator{who}"), {}).get(box, "")
                for who in (1, 2, 3)
                for box in twice
            }
            for n, post in enumerate(posts)
        ]
    guess(run, rows)
    assert texts() == said
    assert questions() == {
        "is_abuse": "-2,-1,0,1",
        "type": "any of racist,sex_harassment,ableist if is_abuse=-2,-1",
        "target": "any of individual,system if is_abuse=-2,-1",
    }
    assert answers("type") == {
        (str(post), who): ";".join(x for x in list(boxes)[4:7] if boxes[x]) or "[]"
        for (post, who), boxes in ticks.items()
    }


def kinds_of_abuse(seed=0):
    studies = {x: Study(("0",) * 7 + ("1",), seed=seed + n) for n, x in enumerate(ABUSE)}
    return {x: [list(map(int, its.votes())) for _ in range(3)] for x, its in studies.items()}


def test_each_raters_box_for_each_kind_of_abuse_is_one_set(run):
    ticks, study = kinds_of_abuse(), Study()
    table = {f"{x}_{n + 1}": its[n] for x, its in ticks.items() for n in range(3)}
    guess(run, {"text": study.texts, **table, "obs_1": study.noise("", "all fine")})
    assert questions() == {"label": f"any of {','.join(ABUSE)}"}
    assert answers() == {
        (str(post + 1), str(n + 1)): ";".join(x for x in ABUSE if ticks[x][n][post]) or "[]"
        for post in range(study.size)
        for n in range(3)
    }


def test_counts_of_ticks_keep_their_number_of_raters_in_a_later_file(run):
    counts = {x: list(map(sum, zip(*its, strict=True))) for x, its in kinds_of_abuse().items()}
    assert "out of 3 raters" in guess(run, {"text": Study().texts, **counts}).stderr
    few = {x: [min(n, 2) for n in its] for x, its in counts.items()}
    assert "--out-of 3" in guess(run, {"text": Study(seed=1).texts, **few}, name="dev.csv").stdout
    assert query("SELECT count(*) FROM votes") == [(2 * 3 * 60,)]


def test_ratings_on_scales_are_not_taken_for_counts(run):
    table = {x: Study(tuple("0123"), seed=n).truth for n, x in enumerate(ABUSE)}
    guess(run, {"text": Study().texts, **table})
    assert questions() == dict.fromkeys(ABUSE, "0,1,2,3")


def two_raters(name="{question}_{who}", raters=("ana", "ben"), left_behind=0):
    study, table = Study(("hate", "fine"), size=80), {}
    aims = study.noise("race", "faith", "race;faith")
    for who in raters:
        votes = study.votes()
        own = [aim if vote == "hate" else "" for vote, aim in zip(votes, aims, strict=True)]
        for at in [at for at, aim in enumerate(own) if not aim][:left_behind]:
            own[at] = "race"
        table[name.format(question="hate", who=who)] = votes
        table[name.format(question="target", who=who)] = own
    return {"id": study.ids, "text": study.texts, **table}


FOLLOWING = {"hate": "fine,hate", "target": "any of faith,race if hate=hate"}


@pytest.mark.parametrize(
    ("name", "raters"),
    [
        ("{question}_{who}", ("ana", "ben")),
        ("{question}{who}", ("1", "2")),
        ("{who} {question}", tuple(f"coder {n}" for n in range(4))),
    ],
)
def test_a_rater_has_one_name_so_that_answers_left_behind_do_not_apply(run, name, raters):
    result = guess(run, two_raters(name, raters, left_behind=2))
    assert questions() == FOLLOWING
    assert {who for _, who in answers("target")} == set(raters)
    assert f"{2 * len(raters)} votes do not apply" in result.stdout


def test_a_question_that_is_often_answered_anyway_is_no_follow_up(run):
    guess(run, two_raters(left_behind=15))
    assert questions()["target"] == "any of faith,race"


def test_none_stays_a_label_where_it_is_also_an_answer(run):
    table = nested(filler="none")
    table["subtask_b"] = [x.replace("UNT", "none") for x in table["subtask_b"]]
    guess(run, table)
    assert questions()["subtask_b"] == "none,TIN if subtask_a=OFF"


def test_another_annotators_file_joins_every_question(run):
    table = two_raters("{who}:{question}", ("ana", "ben", "cy"))
    for who in ("ana", "ben", "cy"):
        own = {x.removeprefix(f"{who}:"): its for x, its in table.items()}
        write({x: own[x] for x in ("id", "text", "hate", "target")}, f"{who}.csv")
    run("import", "ana.csv", "ben.csv", "--guess")
    run("import", "cy.csv", "--guess")
    assert questions() == FOLLOWING
    assert {who for _, who in answers("target")} == {"ana", "ben", "cy"}


def test_without_guess_the_advice_offers_the_further_question(run):
    first = "--rater", "hate_*", "--labels", "fine,hate"
    result = run("import", write(two_raters(left_behind=1)), *first)
    assert questions() == {"label": "fine,hate"}
    (command,) = commands(result.stderr)
    assert "2 votes do not apply" in run(*command).stdout
    assert questions()["target"] == "any of faith,race if label=hate"


def test_what_only_describes_the_post_stays_a_column_until_it_is_named(run):
    study = Study(size=80)
    facts = {"topic": study.noise("tax", "trams"), "source": study.noise("web", "app")}
    facts |= {f"{who}_gender": [x] * 80 for who, x in (("ana", "f"), ("ben", "m"))}
    result = guess(run, table := two_raters() | facts)
    assert (questions(), sorted(kept_columns())) == (FOLLOWING, sorted(facts))
    assert "--guess --question topic" in result.stderr
    guess(run, table, "--question", "topic")
    assert questions() == FOLLOWING | {"topic": "tax,trams"}


def test_a_further_question_that_cannot_be_read_is_named_and_left_out(run):
    table = nested()
    table["subtask_b"][table["subtask_b"].index("TIN")] = "x" * 70 + ";"
    assert 'Left out "subtask_b"' in guess(run, table).stderr
    assert (list(questions()), kept_columns()) == (["subtask_a"], ["subtask_b", "subtask_c"])


def test_a_follow_up_that_only_the_first_rows_show_is_not_kept(run, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_CELLS", 150)
    table = two_raters()
    for who in ("ana", "ben"):
        table[f"target_{who}"][30:] = [x or "race" for x in table[f"target_{who}"][30:]]
    guess(run, table)
    assert questions()["target"] == "any of faith,race"


def test_many_labels_need_a_name_or_a_second_column_that_agrees(run):
    study = Study(tuple("abcdefghijkl"), size=120)
    guess(run, {"text": study.texts, "ana": study.votes(), "ben": study.votes()})
    assert questions() == {"label": ",".join(study.labels)}
    result = guess(run, {"text": study.texts, "shelf": study.votes()}, "--db", "other.db")
    assert "found no votes" in result.stderr


def test_case_18_is_a_set(run):
    path = CASES / "18-multi-label.csv"
    (advised,) = commands(run("import", path).stderr)
    assert "--multi" in advised
    assert commands(run("import", path, "--guess", "--db", "b.db").stdout)[0][:-2] == advised
    run(*advised)
    assert answers()["1", "ana"] == answers()["1", "ben"] == "race;religion"


def test_case_19_has_a_follow_up(run):
    run("import", CASES / "19-label-studio-stale-child.json", "--guess")
    assert questions() == {"verdict": "NOT,HATE,OFFN", "target": "origin,religion if verdict=HATE"}
    figures = json.loads(run("stats", "--question", "target", "--json").stdout)
    assert figures["original"]["alpha"]["value"] == 1


def test_a_layout_that_knows_its_questions_gets_one_command(run):
    header = ("text_id", "text", "task_1", "task_2", "task_3")
    rows = [("1", "a", "HOF", "HATE", "TIN"), ("2", "b", "NOT", "NONE", "NONE")]
    result = guess(run, [dict(zip(header, row, strict=True)) for row in rows])
    assert commands(result.stdout) == [["import", "t.csv", "--all-questions"]]
    assert list(questions()) == ["label", "task_1", "task_3"]


def test_a_small_file_whose_follow_ups_share_only_none_has_no_second_rater(run):
    study = Study((*list(KINDS)[:4], *["none"] * 12), size=16)
    table = {"id": study.ids, "text": study.texts}
    table["label_sexist"] = ["not sexist" if x == "none" else "sexist" for x in study.truth]
    table["label_category"] = [KINDS.get(x, x) for x in study.truth]
    guess(run, table | {"label_vector": study.truth})
    conditions = [x.partition(" if ")[2] for x in questions().values()]
    assert conditions == ["", *["label_sexist=sexist"] * 2]


def test_a_question_on_which_a_few_posts_raters_all_agree_is_still_read(run):
    study = Study(("none", "slur", "threat"), size=9)
    rows = [
        {"id": post, "text": text, "annotator": who, "label_hate": "no" if x == "none" else "yes"}
        | {"label_type": "slur" if x == "threat" and who == "cy" else x}
        for post, text, x in zip(study.ids, study.texts, study.truth, strict=True)
        for who in ("ana", "ben", "cy")
    ]
    guess(run, rows)
    assert questions() == {"label_hate": "no,yes", "label_type": "slur,threat if label_hate=yes"}


def few_chats(steps):
    """Only the first step has a type, and nobody chose -3."""
    for n, step in enumerate(steps):
        is_abuse = step.startswith("-")
        boxes = {f"is_abuse.{x}": int(x == step) for x in ("1", "0", "-1", "-2", "-3")}
        boxes |= {"type.racist": int(step == "-1"), "type.sexist": 0, "type.ableist": 0}
        boxes |= {f"target.{x}": int(is_abuse and n % 2 == y) for y, x in enumerate(("one", "all"))}
        yield boxes


@pytest.mark.parametrize("raters", [1, 3])
def test_a_few_chats_give_their_text_and_one_condition_for_every_set(run, raters):
    steps = ["1"] * 10 + ["0"] * 5 + ["-1"] * 5 + ["-2"] * 4
    said = Study(size=24 // raters).texts
    rows = [
        {"annotator_id": f"Annotator{n % raters}", "conv_id": 500 + n // raters}
        | {"agent": "Please go on.", "user": said[n // raters], **boxes}
        for n, boxes in enumerate(few_chats(steps))
    ]
    guess(run, rows)
    assert texts() == said
    assert questions() == {
        "is_abuse": "-3,-2,-1,0,1",
        "type": "any of racist,sexist,ableist if is_abuse=-3,-2,-1",
        "target": "any of one,all if is_abuse=-3,-2,-1",
    }


def test_two_turns_of_one_conversation_are_two_posts(run):
    study = Study(("hate", "fine"), size=30)
    rows = [
        {"conv_id": 500 + max(n, 1), "text": text, "annotator": who, "label": vote}
        for who in ("ana", "ben")
        for n, (text, vote) in enumerate(zip(study.texts, study.votes(), strict=True))
    ]
    guess(run, rows)
    assert texts() == study.texts


def few_counts(most):
    """Only one kind is ever ticked by more than one rater."""
    counts = {x: [int(n == at) for n in range(20)] for at, x in enumerate((*ABUSE, "misogyny"))}
    return {"text": Study(size=20).texts, **counts, "obscene": [most, 2, 1, 1] + [0] * 16}


def test_a_few_counts_of_ticks_are_one_set(run):
    assert "--out-of 3" in guess(run, few_counts(3)).stdout
    assert questions() == {"label": f"any of {','.join(ABUSE)},misogyny"}


def test_a_few_counts_up_to_2_do_not_tell_how_many_raters_there_were(run):
    assert "If more raters saw each post" in guess(run, few_counts(2), code=2).stderr


def test_sets_joined_by_underscores_are_sets_and_labels_that_hold_one_are_not(run):
    joined = ("rude", "hateful", "fine", "rude_hateful", "hateful_rude_fearful", "fearful_fine")
    study = Study(joined)
    feelings = study.noise("shock", "anger", "anger_shock", "shock_fear_anger")
    guess(run, {"text": study.texts, "sentiment": study.truth, "annotator_sentiment": feelings})
    assert questions() == {
        "sentiment": "any of fearful,fine,rude,hateful",
        "annotator_sentiment": "any of anger,fear,shock",
    }
    grid = [f"{who}_{how}" for who in ("group", "person") for how in ("open", "veiled")]
    result = guess(
        run, {"text": study.texts, "label": study.noise(*grid, "none")}, "--db", "grid.db"
    )
    assert "--multi" not in result.stdout


def test_a_column_called_label_set_is_no_split(run):
    study = Study(("fine", "fake", "hate", "fake,hate"))
    guess(run, {"text": study.texts, "Labels Set": study.truth})
    assert questions() == {"label": "any of fake,fine,hate"}


@pytest.mark.parametrize("start", ["t", "target"])
def test_raters_with_bare_names_keep_them_in_a_follow_up(run, start):
    table = two_raters(raters=("maria", "zoe"))
    for who in ("maria", "zoe"):
        table[who] = table.pop(f"hate_{who}")
    for who in ("maria", "zoe"):
        table[f"{start}_{who.title()}"] = table.pop(f"target_{who}")
    guess(run, table)
    assert questions() == {"label": "fine,hate", start: "any of faith,race if label=hate"}
    assert {who for _, who in answers(start)} == {"maria", "zoe"}


def test_the_advice_calls_a_follow_ups_raters_as_the_project_does(run):
    table = two_raters(raters=("ana", "ben", "cy"))
    first = {x.removeprefix("hate_"): its for x, its in table.items() if "target" not in x}
    run("import", write(first), "--guess")
    own = {x.replace("target", "k"): its for x, its in table.items() if "target" in x or x == "id"}
    options = "--question", "kind", "--multi", "--if", "label=hate", "--rater", "ana=k_ana"
    result = run("import", write(own, "v.csv"), *options, "--labels", "race,faith")
    assert "--rater ben=k_ben --rater cy=k_cy" in result.stderr
    assert "with no new vote" in result.stdout
    assert "already in the project" not in result.stdout


def test_boxes_that_are_ticked_only_after_the_label_are_named_if_left_out(run):
    study = Study(("000", "000", "000", "100", "110", "101", "111"), size=70)
    columns = {x: [y[n] for y in study.truth] for n, x in enumerate(("HS", "TR", "AG"))}
    assert '"TR" and "AG"' in guess(run, {"text": study.texts, **columns}).stderr
    named = run("import", "t.csv", "--question", "HS", "--labels", "0,1", "--db", "b.db")
    assert "--rater TR" not in named.stderr


def test_the_parent_that_leaves_no_answer_behind_is_taken_and_a_choice_among_boxes_named(run):
    study, rows = Study(("1", "0"), size=80), []
    for who in ("ana", "ben"):
        for n, hate in enumerate(map(int, study.votes())):
            ticks = [n % 3 == 0, n % 3 == 1, n % 4 > 1, n % 2, 1 - n % 2]
            boxes = zip(("REL", "RAE", "GEN", "EX", "IM"), ticks, strict=True)
            rows.append(
                {"id": n, "text": study.texts[n], "annotator": who, "Hate": hate}
                | {"insult": int(hate and n % 20 > 0)}
                | {name: int(tick) if hate else "" for name, tick in boxes}
            )
    assert "just one of EX or IM" in guess(run, rows).stderr
    assert questions()["type"].endswith("if Hate=1")

"""`import --guess` on tables of many shapes. It must read the right votes, or take none."""

import json
from pathlib import Path

import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.importing.suggestion import sample
from tests.importing.stored import answers, kept_columns, query, questions, texts
from tests.importing.tables import Study, commands, majority, roles, stored_votes, write

H, R, M = "human", "reference", "model"


def guess(run, table, *more, code=0):
    return run("import", write(table), "--guess", *more, code=code)


@pytest.mark.parametrize(
    "names",
    [
        {"ann1": H, "ann2": H, "ann3": H},
        {"A": H, "B": H},
        {"ana": H, "ben": H, "gold": R},
        {"Avaliador 1": H, "Avaliador 2": H, "Label Final": R},
        {"Hass (Experte 1)": H, "Hass (Experte 2)": H},
        {"değerlendirme_1": H, "değerlendirme_2": H, "değerlendirme_3": H},
        {"标注者1": H, "标注者2": H, "最终标签": R},
        {"оценка¹": H, "оценка²": H},
        {"ana_label": H, "ben_label": H, "gpt-4o_label": M},
        {"label_x": H, "label_y": H},
        {"North_Land_Hate": H, "South_Land_Hate": H, "Island_Hate": H},
        {"ground_truth": R, "pred_text-small-003": M, "toxic_bert": M, "llama3": M},
        {"human": R, "chatgpt": M},
        {"toxic": R, "prediction": M},
        {"bert": M, "svm": M, "homemade": M},
        {"truth": R, "BERT": M, "OURS": M, "BASE": M},
        {"reference": R, "llm": M, "ana": H, "ben": H},
        {"Label": H, "label2": H},
        {"original_label": R, "human_majority": H},
    ],
    ids=lambda names: next(iter(names)),
)
@pytest.mark.parametrize("labels", [("0", "1"), ("bueno", "malo", "regular")])
def test_it_finds_each_raters_column_and_role(run, names, labels):
    study = Study(labels)
    votes = {name: study.votes() for name in names}
    others = {
        "lang": study.noise("en", "de"),
        "likes": study.noise(0, 0, 1, 2),
        "flag": [n % 2 for n in range(study.size)],
    }
    guess(run, {"doc_id": study.ids, "Beitrag": study.texts, **votes, **others})
    assert stored_votes() == {name: (role, votes[name]) for name, role in names.items()}
    assert texts() == study.texts
    assert [post_id for (post_id,) in query("SELECT id FROM posts ORDER BY number")] == study.ids


def test_the_command_that_it_prints_gives_the_same_project(run):
    study = Study(("-1", "0", "1"))
    table = {"it's": study.texts, "coder a": study.votes(), "coder b": study.votes()}
    (command,) = commands(guess(run, table).stdout)
    run(*command, "--db", "again.db")
    assert stored_votes("again.db") == stored_votes() != {}


def test_the_text_is_told_from_longer_notes_and_needs_no_spaces(run):
    study = Study()
    posts = [f"電車が早く来た{n}" for n in study.ids]
    notes = [f"{text} {text}" for text in study.texts]
    guess(run, {"annotator_notes": notes, "投稿": posts, "r1": study.votes(), "r2": study.votes()})
    assert texts() == posts


def test_a_final_label_is_no_annotator_whatever_it_is_called(run):
    study = Study(size=200)
    votes = {name: study.votes(0.6) for name in ("ana", "ben", "cy")}
    guess(run, {"text": study.texts, **votes, "wynik": majority(*votes.values())})
    assert roles() == {"ana": H, "ben": H, "cy": H, "wynik": R}


def test_what_is_worked_out_from_the_votes_is_not_read_as_one(run):
    study = Study()
    one, two = study.votes(), study.votes()
    same = [int(a == b) for a, b in zip(one, two, strict=True)]
    total = [int(a) + int(b) for a, b in zip(one, two, strict=True)]
    sure = {f"confidence_{n}": study.noise(0, 1) for n in (1, 2)}
    guess(run, {"text": study.texts, "a1": one, "a2": two, "agree": same, "#humans": total, **sure})
    assert roles() == {"a1": H, "a2": H}


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (("toxic", "obscene", "insult"), 1),
        (("Sub1_Giftig", "Sub2_Spannend", "Sub3_Sachlich"), 3),
        (("Q1", "Q2", "Q3"), 3),
    ],
)
def test_properties_of_a_post_are_not_taken_for_raters_though_they_agree(run, names, count):
    study = Study()
    guess(run, {"text": study.texts, **{x: study.votes() for x in names}})
    assert (roles(), len(questions()), kept_columns()) == ({"expert": R}, count, [])


def test_properties_that_nobody_need_have_judged_are_shown_but_not_taken(run):
    study, names = Study(), ("is_rude", "is_funny", "is_long")
    result = guess(run, {"text": study.texts, **{x: study.votes() for x in names}}, code=2)
    assert len(commands(result.stderr)) == 3
    assert not any("--rater" in command for command in commands(result.stderr))


@pytest.mark.parametrize("names", [("ironia", "burla", "queja"), ("tema_1", "tema_2", "tema_3")])
def test_columns_of_unknown_sense_that_do_not_agree_are_shown_but_not_taken(run, names):
    study = Study(size=200)
    table = {"text": study.texts, **{name: study.noise(0, 1) for name in names}}
    result = guess(run, table, code=2)
    assert "--rater" in commands(result.stderr)[-1]
    assert not Path("hsadjudicate.db").exists()


@pytest.mark.parametrize(
    "name", ["{topic}_{n}", "annotator{n}_{topic}", "{who}_{topic}", "客観{n}_{topic}"]
)
@pytest.mark.parametrize("topics", [("hate", "irony"), ("kpina", "grozba")])
def test_of_two_questions_it_reads_both(run, name, topics):
    table = {"text": Study().texts}
    for seed, topic in enumerate(topics):
        study = Study(seed=seed)
        for n, who in enumerate(("ana", "ben"), 1):
            table[name.format(topic=topic, n=n, who=who)] = study.votes(0.9)
    guess(run, table)
    assert list(questions()) == list(topics)
    for topic in topics:
        stored = list(answers(topic).values())
        assert [stored[::2], stored[1::2]] == [its for x, its in table.items() if topic in x]
    assert len(roles()) == 2


def test_a_follow_up_question_is_no_rival(run):
    study = Study()
    table = {"text": study.texts}
    for n in (1, 2):
        table[f"abuse_{n}"] = votes = study.votes()
        table[f"target_{n}"] = [
            study.rng.choice(["one", "many"]) if x == "1" else "none" for x in votes
        ]
    guess(run, table)
    assert roles() == {"1": H, "2": H}
    assert questions() == {"abuse": "0,1", "target": "many,one if abuse=1"}


def test_the_users_options_win(run):
    study = Study()
    table = {"text": study.texts, "body": [f"other {x}" for x in study.texts]}
    table |= {x: study.votes() for x in ("hate_1", "hate_2", "irony_1", "irony_2", "gold")}
    guess(run, table, "--rater", "irony_*", "--text-column", "body", "--labels", "1,0")
    assert roles() == {"irony_1": H, "irony_2": H, "gold": R}
    assert texts() == table["body"]
    assert query("SELECT name FROM labels ORDER BY position") == [("1",), ("0",)]


def test_a_column_called_label_with_other_labels_is_no_reference(run):
    study = Study()
    topic = study.noise("sport", "news", "art")
    guess(run, {"text": study.texts, "label": topic, "ann1": study.votes(), "ann2": study.votes()})
    assert roles() == {"ann1": H, "ann2": H}


@pytest.mark.parametrize(
    ("gold", "said"),
    [
        (("0", "1"), ("No", "Yes")),
        (("0", "1"), ("harmful", "fine")),
        (("not hate", "hate"), ("Non-hate", "HATE")),
        (("normal", "hate"), ("harmless", "hate")),
        (("2", "0", "1"), ("NOT", "HATE", "OFFN")),
    ],
)
def test_two_spellings_of_the_labels_become_one(run, gold, said):
    study = Study(gold)
    votes = study.votes()
    guess(
        run, {"text": study.texts, "gold": study.truth, "llm": [said[gold.index(x)] for x in votes]}
    )
    (_, truth), (_, model) = stored_votes()["gold"], stored_votes()["llm"]
    assert [a == b for a, b in zip(truth, model, strict=True)] == [
        a == b for a, b in zip(study.truth, votes, strict=True)
    ]


def test_labels_are_not_joined_where_the_rows_show_no_link(run):
    study = Study()
    table = {"text": study.texts, "gold": study.truth, "llm": study.noise("long", "short")}
    for options in ["--guess"], ["--reference", "gold", "--predictions", "llm"]:
        shown = commands(run("import", write(table), *options, code=2).stderr)
        assert shown
        assert not any("gold" in command and "llm" in command for command in shown)


def test_two_labels_are_not_joined_because_each_rater_avoids_one(run):
    study = Study(("calm", "rude", "cruel"), size=90)
    one, two = (
        [x.replace(*pair) for x in study.truth] for pair in (("cruel", "rude"), ("rude", "cruel"))
    )
    guess(run, {"text": study.texts, "ann1": one, "ann2": two, "ann3": study.truth})
    assert stored_votes() == {"ann1": (H, one), "ann2": (H, two), "ann3": (H, study.truth)}


def test_slips_blanks_and_a_models_stray_replies(run):
    study = Study(("calm", "angry"), size=100)
    one, two, model = study.votes(), study.votes(), study.votes()
    one[:3], model[0] = ["n/a", "angyr", "?"], "I cannot say"
    guess(run, {"text": study.texts, "ann1": one, "ann2": two, "gpt": model})
    assert stored_votes() == {
        "ann1": (H, ["angry", *one[3:]]),
        "ann2": (H, two),
        "gpt": (M, model[1:]),
    }


def test_a_label_that_only_the_model_gives_counts_against_it(run):
    study = Study(("good", "bad"))
    said = ["neutral", "neutral", *study.truth[2:]]
    guess(run, {"text": study.texts, "actual": study.truth, "predicted": said})
    assert stored_votes()["predicted"] == (M, said)


def test_sets_of_labels_are_no_lists_of_votes(run):
    study = Study(("race", "gender", "race;gender", "gender;race"))
    guess(run, {"text": study.texts, "ana": study.votes(), "ben": study.votes()})
    assert (roles(), questions()) == ({"ana": H, "ben": H}, {"label": "any of gender,race"})


def long_rows(study, raters=("w1", "w2", "w3"), **per_post):
    votes = {name: study.votes() for name in raters}
    rows = [
        {"post": study.ids[n], "text": study.texts[n], "who": name, "answer": votes[name][n]}
        | {column: values[n] for column, values in per_post.items()}
        for name in raters
        for n in range(study.size)
    ]
    return rows, {name: (H, labels) for name, labels in votes.items()}


def renamed(rows, **names):
    """A name of None drops its column."""
    return [{names.get(k, k): v for k, v in row.items() if names.get(k, k)} for row in rows]


@pytest.mark.parametrize(
    "names",
    [
        {"post": "item_id", "who": "worker_id"},
        {"post": "tweet.id", "who": "id", "answer": "hateful"},
        {"post": "numer", "text": "zdanie", "who": "osoba", "answer": "ocena"},
        {"post": None, "who": "annotator"},
        {"post": "comment", "text": None, "who": "workerId"},
        {"post": "item", "text": None, "who": "rater"},
    ],
    ids=str,
)
def test_a_row_for_each_vote(run, names):
    study = Study(("1", "2", "3"))
    rows, votes = long_rows(study)
    for number, row in enumerate(rows):
        row |= {"vote_id": number, "seconds": number % 7, "płeć": row["who"] == "w1"}
    guess(run, renamed(rows, **names))
    assert stored_votes() == votes


def test_posts_that_only_read_alike_stay_apart(run):
    study = Study()
    study.texts[:20] = ["no thank you"] * 20
    rows, votes = long_rows(study, before=[f"what was said before {n}" for n in study.ids])
    guess(run, renamed(rows, post=None, who="annotator"))
    assert stored_votes() == votes


def test_the_reference_and_models_of_a_long_table(run):
    study = Study()
    rows, votes = long_rows(study, ("ana", "ben", "gpt-4"), gold=study.truth)
    result = guess(run, renamed(rows, post="id", who="annotator", answer="judgement"))
    assert "gold (reference, 60 votes)" in result.stdout
    assert stored_votes() == votes | {"gpt-4": (M, votes["gpt-4"][1]), "gold": (R, study.truth)}


def test_a_rater_who_is_named_like_a_column_is_still_that_rater(run):
    study = Study(("NOT", "HATE"))
    rows, votes = long_rows(study, ("ana", "gold"), gold=study.noise("x", "y"))
    write(renamed(rows, post="id", answer="label"))
    run("import", "t.csv", "--rater-column", "who", "--reference", "gold")
    assert stored_votes() == votes | {"gold": (R, votes["gold"][1])}


def test_a_column_of_a_persons_labels_does_not_name_the_raters(run):
    study = Study(("good", "bad", "absent"))
    table = {"text": study.texts[:30] * 2, "human": study.votes(), "llm": study.votes()}
    guess(run, table)
    assert stored_votes() == {"human": (R, table["human"]), "llm": (M, table["llm"])}


def test_a_degree_beside_the_label_is_no_rival(run):
    study = Study(("joy", "fear"))
    rows, votes = long_rows(study)
    guess(
        run, [row | {"intensity": n % 5} for n, row in enumerate(renamed(rows, answer="emotion"))]
    )
    assert stored_votes() == votes


def test_a_mean_called_label_and_many_raters_with_few_votes_each(run):
    study = Study()
    rows = [
        {"row_id": n, "user_id": n % 100, "content": text, "vote": vote, "label": n % 60 / 70}
        for n, (text, vote) in enumerate(zip(study.texts * 2, study.votes() * 2, strict=True))
    ]
    guess(run, rows)
    assert (len(texts()), len(roles())) == (60, 100)
    guess(run, renamed(rows, user_id=None, row_id=None), "--votes-column", "vote", "--db", "b.db")
    assert set(roles("b.db").values()) == {"unknown"}


def test_a_post_with_a_row_for_each_target_is_not_taken_for_several_votes(run):
    study = Study(("for", "against"))
    table = {"text": study.texts * 2, "target": ["tax"] * 60 + ["trams"] * 60}
    assert (
        "in doubt" in guess(run, table | {"stance": study.votes() + study.votes()}, code=2).stderr
    )


def test_a_models_score_is_no_rater_and_its_labels_in_words_are_no_second_model(run):
    study = Study()
    votes = {name: study.votes() for name in ("true_label", "bert_pred", "svm_pred")}
    words = {f"{name}_str": [["calm", "rude"][int(x)] for x in its] for name, its in votes.items()}
    words["bert_correct"] = study.noise(True, False)
    guess(run, {"row": study.ids, **votes, "bert_score": [n / 61 for n in range(60)], **words})
    assert roles() == {"true_label": R, "bert_pred": M, "svm_pred": M}


def test_a_crowd_whose_workers_have_a_few_votes_each(run):
    study = Study(("0", "1", "2"))
    votes = {
        f"w{n}": [x if (at + n) % 30 == 0 else "" for at, x in enumerate(study.truth)]
        for n in range(90)
    }
    guess(run, {"text": study.texts, **votes})
    assert set(roles()) == set(votes)


def test_numbered_features_are_no_further_annotators(run):
    study = Study(size=200)
    features = {f"f{n}": [at >> n & 1 for at in range(200)] for n in range(3)}
    guess(run, {"text": study.texts, "ann1": study.votes(), "ann2": study.votes(), **features})
    assert roles() == {"ann1": H, "ann2": H}


def test_steps_of_a_scale_may_be_fractions_and_the_raters_own_traits_are_no_votes(run):
    rows, votes = long_rows(Study(("0", "0.5", "1")), [f"w{n}" for n in range(3)])
    rows = [row | {"annotatorMood": "abc"[n % 3]} for n, row in enumerate(rows)]
    guess(run, renamed(rows, answer="offensiveYN"))
    assert stored_votes() == votes


def test_one_repeated_text_does_not_make_a_models_free_answers_raters(run):
    study = Study()
    table = {"text": [*study.texts[1:], study.texts[1]], "pred_raw": [*study.ids[:-2], "x", "x"]}
    guess(run, table | {"human_label": study.truth, "llm": study.votes()})
    assert roles() == {"human_label": R, "llm": M}


def test_a_row_that_cannot_be_read_is_named(run):
    Path("t.csv").write_text("tweet,a1,a2\nthe first post,0,1\nthe second post,1,1,1\n")
    error = run("import", "t.csv", "--guess", code=2).stderr
    assert "line 3: it has 4 fields" in error
    assert "Nothing was imported." in error


def test_follow_ups_with_short_names_are_no_raters(run):
    study = Study(size=200)
    after = {
        x: [y if y == "1" and n % k else "0" for n, y in enumerate(study.truth)]
        for x, k in (("TR", 2), ("AG", 2))
    }
    guess(run, {"text": study.texts, "HS": study.truth, **after})
    assert roles() == {"HS": R}


def test_what_groups_the_posts_is_no_reference(run):
    study = Study()
    guess(
        run,
        {"text": study.texts, "forum": study.noise("cars", "pets"), "is_retweet": study.votes()},
    )
    assert roles() == {}


@pytest.mark.parametrize("code", ["99", "-9", "k.A.", "#DIV/0!"])
def test_a_code_for_no_answer_is_no_label(run, code):
    study = Study(("1", "2", "3"))
    one, two = study.votes(), study.votes()
    guess(run, {"text": study.texts, "coder1": [code] * 9 + one[9:], "coder2": two})
    assert stored_votes() == {"coder1": (H, one[9:]), "coder2": (H, two)}


def test_one_odd_cell_does_not_make_counts_raters(run):
    study = Study()
    yes = study.noise(0, 1, 2, 3)
    table = {"text": study.texts, "pro": ["oops", *yes[1:]], "contra": [3 - n for n in yes]}
    assert "is not a count of votes" in guess(run, table, code=2).stderr


def test_a_mark_in_one_of_three_columns_is_one_label(run):
    study = Study(("NOT", "HATE", "OFFN"))
    guess(
        run, {"text": study.texts} | {x: [int(x == y) for y in study.truth] for x in study.labels}
    )
    assert list(stored_votes().values()) == [("unknown", study.truth)]


@pytest.mark.parametrize(
    ("file", "column", "added"), [("b", "cy", {"cy": H}), ("bert", "label", {"bert": M})]
)
def test_a_lone_column_joins_the_projects_raters(run, file, column, added):
    study = Study()
    guess(run, {"id": study.ids, "text": study.texts, "a1": study.votes(), "a2": study.votes()})
    run("import", write({"id": study.ids, column: study.votes()}, f"{file}.csv"), "--guess")
    assert roles() == {"a1": H, "a2": H} | added


def test_a_frames_index_is_not_trusted_to_be_the_projects_ids(run):
    study = Study()
    guess(run, {"text": study.texts, "a1": study.votes(), "a2": study.votes()})
    assert "in doubt" in guess(run, {"": range(1, 60), "bert": study.votes()[1:]}, code=2).stderr


def test_a_single_column_of_predictions_in_the_posts_order(run):
    study = Study()
    guess(run, {"text": study.texts, "gold": study.truth})
    guess(run, {"bert": (votes := study.votes())})
    assert stored_votes()["bert"] == (M, votes)


def test_a_column_name_may_have_a_line_break(run):
    study = Study()
    guess(run, {"tweet": study.texts, "Coder\n1": study.votes(), "Coder\n2": study.votes()})
    assert (roles(), texts()) == ({"Coder 1": H, "Coder 2": H}, study.texts)


def test_a_surveys_questions_about_the_respondent_are_no_posts(run):
    study = Study(("1", "2", "3"), size=9)
    answers = {f"post_{n}": study.votes() for n in range(4)} | {"post_4": study.noise("4", "5")}
    guess(run, {"participant": study.ids, "schooling": study.votes(), **answers})
    assert texts() == list(answers)


def test_workers_who_saw_posts_of_different_labels_are_a_sensible_reading(run):
    study = Study(tuple("12345"))
    votes = sorted((label, text) for label, text in zip(study.truth, study.texts, strict=True))
    rows = [
        {"text": text, "worker": f"w{(n + shift) // 8}-{shift}", "label": label}
        for shift in (0, 2)
        for n, (label, text) in enumerate(votes)
    ]
    guess(run, rows)
    assert len(texts()) == study.size


def test_an_id_of_any_name_keeps_apart_posts_that_read_alike(run):
    study = Study()
    study.texts[:5] = ["this was deleted"] * 5
    rows, votes = long_rows(study)
    rows = [{"n": n, "annotatorSide": "lr"[n % 7 % 2], **row} for n, row in enumerate(rows)]
    guess(run, renamed(rows, post="item", who="WorkerId"))
    assert stored_votes() == votes


def test_one_hot_votes(run):
    study = Study(("1", "0", "-1"))
    rows, votes = long_rows(study)
    for row in rows:
        answer = row.pop("answer")
        row |= {f"is_abuse.{x}": int(x == answer) for x in study.labels}
    guess(run, renamed(rows, who="annotator_id"))
    assert stored_votes() == votes


def test_a_few_changed_votes_are_passed_over_but_a_second_round_is_refused(run):
    rows, votes = long_rows(Study())
    rows = renamed(rows, who="annotator")
    again = [{**row, "answer": str(1 - int(row["answer"]))} for row in rows]
    assert "--keep-last" in guess(run, again[:2] + rows).stdout
    assert stored_votes() == votes
    assert not commands(guess(run, again[:90] + rows, "--db", "other.db", code=2).stderr)


def tallies():
    rows = query(
        "SELECT post, label FROM votes JOIN roles USING (question, rater) WHERE role != 'reference'"
    )
    return [sorted(label for post, label in rows if post == n) for n in range(len(texts()))]


@pytest.mark.parametrize("shape", ["counts", "counts and total", "a/b", "json", "rows", "named"])
def test_votes_without_a_column_for_each_rater(run, shape):
    study = Study(("calm", "rude", "cruel"))
    cast = [
        list(x[: 3 if shape == "counts" else 3 - n % 2])
        for n, x in enumerate(zip(*(study.votes() for _ in range(3)), strict=True))
    ]
    counts = {f"n_{label}": [votes.count(label) for votes in cast] for label in study.labels}
    columns = {
        "counts": counts,
        "counts and total": {"judgments": list(map(len, cast)), **counts},
        "a/b": {"votes": ["/".join(votes) for votes in cast]},
        "json": {"answers": list(map(json.dumps, cast))},
        "named": {
            "by": [",".join("xyz"[: len(x)]) for x in cast],
            "said": list(map(",".join, cast)),
        },
    }
    rows = [
        {"text": text, "label": x}
        for text, votes in zip(study.texts, cast, strict=True)
        for x in votes
    ]
    guess(run, rows if shape == "rows" else {"text": study.texts, **columns[shape]})
    assert tallies() == list(map(sorted, cast))
    assert (set(roles()) == set("xyz")) == (shape == "named")


def test_raters_columns_come_before_the_counts_of_their_votes(run):
    study = Study(("calm", "rude"))
    votes = {f"label_{n}": study.votes() for n in range(3)}
    rows = list(zip(*votes.values(), strict=True))
    guess(
        run,
        {"text": study.texts, **votes}
        | {f"n_{x}": [row.count(x) for row in rows] for x in study.labels},
    )
    assert stored_votes() == {name: (H, labels) for name, labels in votes.items()}


def test_slots_with_the_raters_names_beside_them(run):
    study = Study()
    names = [study.rng.sample(["ana", "ben", "cy", "dee"], 2) for _ in study.ids]
    table = {"text": study.texts}
    for n in (0, 1):
        table |= {f"annotator_{n}": [pair[n] for pair in names], f"label_{n}": study.votes()}
    guess(run, table)
    assert set(roles()) == {"ana", "ben", "cy", "dee"}
    assert tallies() == [sorted(x) for x in zip(table["label_0"], table["label_1"], strict=True)]


def test_objects_of_votes_in_json(run):
    study = Study(("calm", "rude"))
    votes = {name: study.votes() for name in ("ana", "ben")}
    posts = [
        {"post": x, "by": {k: v[n] for k, v in votes.items()}} for n, x in enumerate(study.texts)
    ]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, posts)))
    run("import", "t.jsonl", "--guess")
    assert stored_votes() == {f"by.{name}": (H, labels) for name, labels in votes.items()}


def test_a_form_with_a_column_for_each_post(run):
    study = Study(("Agree", "Differ"), size=5)
    answers = [study.votes() for _ in range(4)]
    table = {"Timestamp": [f"2024-01-0{n} 10:00" for n in range(1, 5)], "Name": list("wxyz")}
    guess(run, table | dict(zip(study.texts, zip(*answers, strict=True), strict=True)))
    assert stored_votes() == {name: (H, x) for name, x in zip("wxyz", answers, strict=True)}


@pytest.mark.parametrize("place", ["{}.csv", "{}/labels.csv", "own column", "sheets"])
def test_a_file_for_each_rater(run, place):
    study = Study(("S", "NS"))
    votes = {name: study.votes() for name in ("ana", "ben")}
    if place == "sheets":
        files = ["both.xlsx"]
        with pd.ExcelWriter("both.xlsx") as book:
            for name, labels in votes.items():
                pd.DataFrame({"Satz": study.texts, "Urteil": labels}).to_excel(
                    book, sheet_name=name, index=False
                )
    else:
        files = [
            write(
                {"Satz": study.texts, f"by_{name}" if "{" not in place else "Urteil": labels},
                place.format(name) if "{" in place else f"{name}.csv",
            )
            for name, labels in votes.items()
        ]
    run("import", *files, "--guess")
    assert stored_votes() == {name: (H, labels) for name, labels in votes.items()}


def test_files_of_different_posts_are_no_raters(run):
    study = Study()
    table = pd.DataFrame({"tweet": study.texts, "a1": study.votes(), "a2": study.votes()})
    table[:30].to_csv("batch1.csv", index=False)
    table[30:].to_csv("batch2.csv", index=False)
    run("import", "batch1.csv", "batch2.csv", "--guess")
    assert stored_votes() == {name: (H, list(table[name])) for name in ("a1", "a2")}


def test_no_header_and_quotes_that_are_text(run):
    study = Study(("calm", "rude"))
    study.texts[3] = '"it never closes'
    rows = zip(study.ids, study.texts, study.truth, strict=True)
    Path("t.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    run("import", "t.tsv", "--guess")
    assert (texts(), stored_votes()) == (study.texts, {"expert": (R, study.truth)})


def test_votes_for_posts_that_the_project_has_in_a_split(run):
    study = Study()
    run("import", write({"id": study.ids, "text": study.texts}), "--split", "test")
    guess(run, {"id": study.ids, "gold": study.truth, "bert_pred": study.votes()})
    assert (roles(), texts()) == ({"gold": R, "bert_pred": M}, study.texts)


def test_a_tools_export_gets_its_labels(run):
    def answer(who, said):
        result = {"from_name": "q", "type": "choices", "value": {"choices": [said]}}
        return {"completed_by": who, "result": [result]}

    tasks = [
        {"id": n, "data": {"text": f"post {n}"}, "annotations": [answer(1, x), answer(2, "Calm")]}
        for n, x in enumerate(["Rude", "Calm"])
    ]
    Path("t.json").write_text(json.dumps(tasks))
    assert commands(run("import", "t.json", "--guess").stdout) == [
        ["import", "t.json", "--labels", "Calm,Rude"]
    ]


@pytest.mark.parametrize("late", ["label", "column", "rater"])
def test_what_the_first_rows_do_not_show_is_still_found(run, monkeypatch, late):
    monkeypatch.setattr(sample, "_MOST_CELLS", 150)
    study = Study()
    if late == "label":
        votes = {"a1": (H, [*study.votes()[:-1], "2"]), "a2": (H, study.votes())}
        table = {"text": study.texts, **{name: labels for name, (_, labels) in votes.items()}}
    elif late == "column":
        votes = {"a1": (H, study.votes()), "a2": (H, study.votes()), "a3": (H, ["1"])}
        table = {"text": study.texts, "a1": votes["a1"][1], "a2": votes["a2"][1]}
        table["a3"] = [""] * 59 + ["1"]
    else:
        rows, votes = long_rows(study)
        table = renamed(rows, post=None, answer="label")
    guess(run, table)
    assert stored_votes() == votes


def test_from_python_with_a_frame():
    study = Study()
    frame = pd.DataFrame({"tweet": study.texts, "r1": study.votes(), "r2": study.votes()})
    with hsadjudicate.open(missing_ok=True) as project:
        summary = project.import_frame(frame, guess=True)
    assert roles() == {"r1": H, "r2": H}
    assert summary.command == (
        "project.import_frame(df, text_column='tweet', raters=('r1', 'r2'), labels=('0', '1'))"
    )

import shutil

import numpy as np
import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.agreement.counts import NO_LABEL
from hsadjudicate.errors import InputError
from hsadjudicate.state.live import LiveState
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import Selector

POSTS, LABELS = 1500, np.array(["NOT", "HATE", "OFFN"])
DB = "hsadjudicate.db"


def invented():
    """`bot` is right where it is sure, except that it takes every HATE for OFFN."""
    rng = np.random.default_rng(3)
    truth, sure = rng.choice(3, POSTS, p=[0.6, 0.01, 0.39]), rng.uniform(0.4, 1, POSTS)
    said = np.where(truth == 1, 2, truth)
    said = np.where((sure < 0.6) & (rng.random(POSTS) < 0.5), 2 - said, said)
    table = pd.DataFrame({"id": range(POSTS), "text": [f"post {n}" for n in range(POSTS)]})
    table["bot"], table["plain"] = LABELS[said], LABELS[said]
    for number, label in enumerate(LABELS):
        table[f"bot_p_{label}"] = np.where(said == number, sure, (1 - sure) / 2)
    table["half"] = np.where(table.id % 2, "odd", "even")
    return table, pd.Series(LABELS[truth]), pd.Series(sure)


TABLE, TRUTH, SURE = invented()


def answer(project, answers, folder, size=600, **keywords):
    project.audit(size)
    ids = project.queue(audit=True, status="undecided", **keywords).id.astype(int)
    pd.DataFrame({"id": ids, "label": answers[ids].to_numpy()}).to_csv(
        folder / "a.csv", index=False
    )
    project.decide_from(folder / "a.csv", adjudicator="ana", blind=True)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    with hsadjudicate.create(folder / DB) as project:
        project.import_frame(TABLE, predictions=["bot", "plain"])
        answer(project, TRUTH, folder)
    return folder / DB


@pytest.fixture
def project(audited):
    with hsadjudicate.open(shutil.copy(audited, DB)) as project:
        yield project


def by_model(project, **keywords):
    final = project.final_labels(**keywords)
    return final[final.source == "model"]


def figures(project, **keywords):
    counts = ("sources", "rule", "model_labelled", "final_distribution", "follow_up")
    return {key: each for key, each in project.stats(**keywords).items() if key not in counts}


def test_it_labels_the_confident_posts_and_leaves_the_rest_in_the_queue(project):
    waiting = set(project.queue(status="undecided").id)
    summary = project.rule("model", "bot", max_error=0.05)
    labelled, found = by_model(project), summary.model
    numbers = sorted(map(int, waiting))
    expected = [n for n in numbers if np.float32(SURE[n]) >= found["threshold"]]
    assert list(labelled.index) == expected
    assert list(labelled.final) == list(TABLE.bot[expected])
    assert 0.6 * len(waiting) < len(labelled) == found["posts"] == summary.sources["model"]
    assert (labelled.final != TRUTH[expected]).mean() <= 0.05
    assert set(project.queue(status="undecided").id) == waiting - set(labelled.id)
    assert set(project.queue(status="model").id) == set(labelled.id)
    assert (summary.name, found["candidates"]) == ("model", len(waiting))


def test_it_counts_each_labels_errors_and_warns_of_one_that_is_missed(project, run):
    said = run("rule", "model", "bot", "--max-error", 0.05).output
    found = project.rule().model
    answered = project.final_labels().source == "adjudicated"
    covered = answered & (SURE.astype(np.float32) >= found["threshold"])
    for label, own in found["by_label"].items():
        has, given = covered & (label == TRUTH), covered & (TABLE.bot == label)
        assert (own["missed"]["errors"], own["missed"]["n"]) == ((has & ~given).sum(), has.sum())
        assert (own["wrong"]["errors"], own["wrong"]["n"]) == ((given & ~has).sum(), given.sum())
    assert found["by_label"]["HATE"]["missed"]["value"] == 1
    assert "Warning: Among these posts, bot misses most of HATE" in said
    assert len(found["warnings"]) == 1


def test_no_figure_sees_its_labels_but_the_final_labels_count_them(project):
    before = figures(project), figures(project, by="half")
    project.rule("model", "bot", max_error=0.05)
    assert (figures(project), figures(project, by="half")) == before
    stats, final = project.stats(), project.final_labels()
    assert stats["final_distribution"] == final.final.value_counts().to_dict()
    assert stats["model_labelled"] == len(by_model(project))


def test_the_screens_counts_follow_a_decision_on_one_of_its_posts(project):
    project.rule("model", "bot", max_error=0.05)
    session, before = project.review(status="model"), project.final_labels().final
    session.decide("HATE")
    after, counts = project.final_labels().final, session.state.final_counts
    assert counts.now == [*after.value_counts(sort=False), after.isna().sum()]
    assert counts.now[1] == (before == "HATE").sum() + 1
    state = load_state(project.store)
    assert counts == LiveState(state, Scope(), Selector(state, Scope())).final_counts


def test_people_come_first_and_the_default_rule_takes_it_back(project):
    before = project.final_labels()
    project.rule("model", "bot", max_error=0.05)
    decided, voted, rewritten, *rest = by_model(project).index
    project.decide(str(decided), "HATE")
    project.import_frame(TABLE.loc[[voted], ["id", "text"]].assign(ben="HATE"), raters=["ben"])
    project.import_frame(pd.DataFrame({"id": [rewritten], "text": ["new"]}), update=True)
    final = project.final_labels()
    assert final.source[[decided, voted, rewritten]].tolist() == [
        *("adjudicated", "unresolved", "unresolved")
    ]
    assert list(by_model(project).index) == rest
    assert project.rule("default").model is None
    assert project.final_labels().source.drop(decided).equals(before.source.drop(decided))


def test_its_posts_and_labels_are_frozen(project):
    project.rule("model", "bot", max_error=0.05)
    before = by_model(project)
    changed = TABLE.loc[before.index[:3], ["id", "text"]].assign(bot="HATE")
    project.import_frame(changed, predictions=["bot"], update=True)
    project.import_frame(TABLE.assign(id=TABLE.id + POSTS), predictions=["bot"])
    project.rename_rater("bot", "robot")
    assert by_model(project).equals(before)
    assert "changed on 3 posts" in " ".join(str(project.rule()).split())
    again = project.rule("model", "robot", max_error=0.05)
    assert (again.later, by_model(project).index.max() < POSTS) == (POSTS, True)


def test_later_answers_that_refute_the_bound_take_its_place(project, run, tmp_path):
    project.rule("model", "bot", max_error=0.05)
    answer(project, TRUTH.where(TABLE.id % 2 == 0, "HATE"), tmp_path, 800)
    run("release", "dataset")
    for text in str(project.rule()), (tmp_path / "dataset/README.md").read_text():
        assert "bound of 5% no longer stands" in " ".join(text.split())
        assert "95% confidence" not in text
    assert "rule default" in run("rule", "model", "bot", "--max-error", 0.001).output


def test_it_names_its_scope_and_what_it_replaces_but_releases_no_column(project, run, tmp_path):
    first = project.rule("model", "bot", max_error=0.05).model["posts"]
    said = run("rule", "model", "bot", "--max-error", 0.1, "--where", "half=odd").output
    assert "where half is “odd”" in said
    assert f"took back the earlier rule's {first} labels" in said
    run("release", "dataset")
    assert "odd" not in (tmp_path / "dataset/README.md").read_text()


def test_its_posts_are_not_handed_out_and_a_split_counts_them(project, run):
    posts = project.rule("model", "bot", max_error=0.05).model["posts"]
    assert project.assign(["ben"], per_post=1, out="sheets", format="db").posts == POSTS - posts
    said = run("split", "train=80", "test=20").output
    assert f"{len(by_model(project, split='test'))} in test" in said


def test_its_model_cannot_be_taken_away_unsaid(project):
    project.rule("model", "bot", max_error=0.05)
    for change in project.remove_rater, project.exclude_rater:
        with pytest.raises(InputError, match="hsadjudicate rule default"):
            change("bot")
    with pytest.raises(InputError, match="hsadjudicate rule default"):
        project.merge_raters("plain", "bot")
    assert project.remove_rater("plain") == POSTS


def test_every_output_calls_them_model_labelled(project, run, tmp_path):
    posts = project.rule("model", "bot", max_error=0.05).model["posts"]
    assert f"{posts} model-labelled" in run("export", "gold.csv").output
    assert (pd.read_csv("gold.csv").source == "model").sum() == posts
    run("export", "votes.csv", "--long")
    assert (pd.read_csv("votes.csv").final_source == "model").sum() == 2 * posts
    run("report", "report.md")
    run("release", "dataset")
    for text in (tmp_path / "report.md").read_text(), (tmp_path / "dataset/README.md").read_text():
        assert "They are model-labelled" in text
        assert "misses most of HATE" in text
    released = pd.read_parquet("dataset/data/labels")
    assert released[released.source == "model"].made_by.value_counts().to_dict() == {
        "models": posts
    }
    for export in "gold.csv", "votes.csv":
        run("import", export, "--db", f"{export}.db")
        with hsadjudicate.open(f"{export}.db") as other:
            assert other.final_labels().final.notna().sum() <= 600
    assert "model-labelled" in run("import", "gold.csv", "--db", "again.db").output
    for words in ["gold.csv", "--reference", "final"], ["dataset/data/labels"]:
        assert "no person's votes" in run("import", *words, "--db", f"{len(words)}.db").output
        with hsadjudicate.open(f"{len(words)}.db") as other:
            assert other.raters().query("role == 'reference'").votes.tolist() == [600]


def test_a_model_with_no_probabilities_labels_all_or_none(project):
    none = project.rule("model", "plain", max_error=0.05)
    assert (none.name, none.none_qualify.more_answers) == ("default", None)
    assert "all the posts or none" in str(none.none_qualify)
    enough = none.none_qualify.least_error
    assert project.rule("model", "plain", max_error=enough - 0.01).model is None
    found = project.rule("model", "plain", max_error=enough).model
    assert (found["posts"], found["threshold"]) == (POSTS - 600, None)


def test_a_rule_that_fails_leaves_the_one_in_force(project):
    found = project.rule("model", "bot", max_error=0.05).model
    summary = project.rule("model", "bot", max_error=0.001)
    assert summary.none_qualify
    assert summary.model == found


def test_it_asks_for_an_audit_and_then_for_more_answers(tmp_path):
    with hsadjudicate.create(DB) as project:
        project.import_frame(TABLE, predictions=["bot"])
        with pytest.raises(InputError, match="hsadjudicate audit 400"):
            project.rule("model", "bot", max_error=0.05)
        project.audit(40)
        with pytest.raises(InputError, match=r"0 usable answers.* at least 59.*review --audit"):
            project.rule("model", "bot", max_error=0.05)
        answer(project, TRUTH, tmp_path, 40)
        none = project.rule("model", "bot", max_error=0.05).none_qualify
        assert none.audit_size == 40 + none.more_answers
        answer(project, TRUTH, tmp_path, none.audit_size)
        assert project.rule("model", "bot", max_error=0.05).model


def test_only_the_posts_in_scope_need_answers_and_get_labels(tmp_path):
    with hsadjudicate.create(DB) as project:
        project.import_frame(TABLE, predictions=["bot"])
        answer(project, TRUTH, tmp_path, where="half=odd")
        with pytest.raises(InputError, match="usable answer"):
            project.rule("model", "bot", max_error=0.05)
        assert project.rule("model", "bot", max_error=0.05, where="half=odd").model
        assert set(by_model(project).index % 2) == {1}


def test_answers_that_were_not_blind_mark_the_bound(project):
    answered = project.final_labels().query("source == 'adjudicated'")
    post = SURE[answered.index].idxmax()
    project.decide(str(post), "HATE", adjudicator="ana")
    found = project.rule("model", "bot", max_error=0.05).model
    assert "not blind" in found["error"]["warning"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("model bot", "needs a model's name and the share"),
        ("model --max-error 0.05", "needs a model's name and the share"),
        ("model bot --max-error 5", "such as 0.05, not 5"),
        ("model bot --max-error nan", "such as 0.05, not nan"),
        ("model nobody --max-error 0.05", 'no rater "nobody"'),
        ("model bot --max-error 0.05 --split test", 'no split "test"'),
        ("default bot", "go with `rule model`"),
        ("--split all", "go with `rule model`"),
    ],
)
def test_bad_options_name_their_cause(project, run, words, cause):
    assert cause in run("rule", *words.split(), code=None).output
    assert project.rule().name == "default"


def test_it_takes_no_person_and_no_post_that_one_has_labelled(project):
    project.import_frame(TABLE[["id", "text"]].assign(gold=TRUTH), reference="gold")
    with pytest.raises(InputError, match="is a person"):
        project.rule("model", "gold", max_error=0.05)
    with pytest.raises(InputError, match="no person has voted on"):
        project.rule("model", "bot", max_error=0.05)


@pytest.fixture
def with_targets(project, tmp_path):
    """A follow-up that is a set, on which the model is wrong only where it is unsure."""
    targets = pd.Series(np.array(["a", "a;b", "[]"])[TABLE.id % 3])
    is_unsure = TABLE.id % 5 == 0
    said = targets.where(~is_unsure, "b")
    table = TABLE[["id", "text"]].assign(bot=said)
    for label in "ab":
        sure = np.where(is_unsure & (label == "a"), 0.6, 0.99)
        table[f"bot_p_{label}"] = np.where(said.str.contains(label), sure, 1 - sure)
    project.add_question("target", ["a", "b"], multi=True, if_="label=HATE,OFFN")
    project.import_frame(table[TABLE.bot != "NOT"], predictions=["bot"], question="target")
    answer(project.question("target"), targets, tmp_path)
    return targets


def test_a_label_that_opens_a_follow_up_moves_none_of_its_figures(project, with_targets):
    before = figures(project, question="target")
    project.rule("model", "bot", max_error=0.05)
    parent = by_model(project)
    opened = parent[parent.final == "OFFN"]
    assert set(opened.id) == set(project.queue(question="target", status="undecided").id)
    closed = project.final_labels(question="target").source[parent.index.difference(opened.index)]
    assert set(closed) == {"not_applicable"}
    notices = project.export("target.csv", question="target").notices
    assert f"is model-labelled: {len(closed)} posts" in " ".join(notices)
    scored = project.compare("bot", question="target")["posts"]
    project.decide(opened.id.iloc[0], "a", question="target")
    assert project.compare("bot", question="target")["posts"] == scored
    member, _ = load_state(project.question("target").store).members
    assert member.with_not_applicable.truth(opened.index[:1].to_numpy()).tolist() == [NO_LABEL]
    after = figures(project, question="target")
    for view in "original", "with_not_applicable", "resolved", "estimated":
        assert after[view] == before[view]


def test_a_set_goes_by_its_least_certain_label(project, with_targets):
    with pytest.raises(InputError, match="wait for a final label on label"):
        project.rule("model", "bot", max_error=0.1, question="target")
    project.rule("model", "bot", max_error=0.05)
    found = project.rule("model", "bot", max_error=0.1, question="target").model
    labelled = by_model(project, question="target")
    assert found["threshold"] == pytest.approx(0.99)
    assert len(labelled) == found["posts"] > 100
    assert list(labelled.final) == list(with_targets[labelled.index])
    assert project.stats(question="target")["rule"]["model"] == found
    project.remove_question("target")
    assert len(by_model(project)) == project.rule().model["posts"]

"""Projects with several questions, written straight to the store."""

import hsadjudicate
from hsadjudicate.records import Rater, Role
from hsadjudicate.state.loading import load_states
from hsadjudicate.store.raters import add_rater, list_raters
from hsadjudicate.store.votes import StoredVote
from hsadjudicate.store.voting import put_votes
from tests.sample import DB, write_csv

ROLES = {"expert": Role.REFERENCE, "bert": Role.MODEL, "llm": Role.MODEL}


def make_posts(posts, labels=None, db=DB):
    """An open project whose posts are p0, p1 and so on, with no votes."""
    project = hsadjudicate.create(db, labels)
    rows = [[f"p{n}", f"text number {n}"] for n in range(posts)]
    project.import_files(write_csv("posts.csv", ["id", "text"], rows))
    return project


def vote(project, question, **answers):
    """Give each named rater a list of answers, one a post. None is no vote."""
    store = project.question(question).store
    scheme = project.question(question).scheme
    for name, given in answers.items():
        known = {rater.name: rater.id for rater in list_raters(store)}
        rater = known.get(name) or add_rater(store, Rater(name, ROLES.get(name, Role.HUMAN)))
        cast = [(post, answer) for post, answer in enumerate(given) if answer is not None]
        put_votes(store, [StoredVote(p, rater, scheme.require(x), x, None) for p, x in cast])


def make_study(db=DB):
    """`label`, then `kind` and the set `target` if it is HATE, then `who` if that holds race."""
    project = make_posts(5, ["NOT", "HATE"], db)
    project.add_question("kind", ["slur", "threat"], if_="label=HATE")
    project.add_question("target", ["race", "women", "faith"], multi=True, if_="label=HATE")
    project.add_question("who", ["one", "group"], if_="target=race")
    vote(
        project,
        "label",
        ana=["HATE", "HATE", "NOT", "NOT", "HATE"],
        ben=["HATE", "NOT", "NOT", "HATE", "HATE"],
    )
    vote(
        project,
        "kind",
        ana=["slur", "slur", "slur", None, "slur"],
        ben=["slur", "threat", None, "threat", "threat"],
    )
    vote(
        project,
        "target",
        ana=["race", "race;women", None, None, "women"],
        ben=["race", None, None, "[]", "women;faith"],
    )
    vote(project, "who", ana=["one", "one", None, None, "one"], ben=["one", None, None, None, None])
    return project


def answers():
    """Each standing decision, by question and post."""
    with hsadjudicate.open(DB) as project:
        return {
            (state.question.name, f"p{post}"): answer
            for state in load_states(project.store)
            for post, answer in enumerate(state.decided_answers())
            if answer
        }


def make_open(posts=4):
    """Every post is open on `label`, and after HATE on `kind` and the set `target`."""
    with make_posts(posts, ["NOT", "HATE"]) as project:
        project.add_question("kind", ["slur", "threat"], if_="label=HATE")
        project.add_question("target", ["race", "women", "faith"], multi=True, if_="label=HATE")
        for name, cast in {
            "label": ("HATE", "HATE", "HATE", "NOT"),
            "kind": ("slur", "threat", "slur", None),
            "target": ("race;women", "race", "race;faith", None),
        }.items():
            raters = zip(("ana", "ben", "cy", "di"), cast, strict=True)
            vote(project, name, **{rater: [answer] * posts for rater, answer in raters})

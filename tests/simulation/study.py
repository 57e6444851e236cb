"""A study whose steps are drawn at random, and worked through `Project` as people would.

The project holds a sample of a large population, and every step is taken on the whole of that.
`cast` has the votes as they are given. `fair` has what they would be if no vote had chosen a
rater's posts or taught a model, which is what a plain figure claims to measure.
"""

import json

import numpy as np
import pandas as pd

from hsadjudicate.review import bulk
from tests.simulation.posts import NONE, Rule, as_labels, invented_votes

POPULATION = 60
"""Posts for each one in the project."""
SHARES = [(0.5, 0.3, 0.2), (0.8, 0.1, 0.1), (0.3, 0.5, 0.2)]


class Study:
    def __init__(self, project, seed):
        self.project, self.rng = project, np.random.default_rng(seed)
        self.size = int(self.rng.choice([300, 600, 1200]))
        self.log, self.coverage, self.teacher = [], {}, None
        self.excluded_raters, self.audited, self.shared = set(), 0, []
        self.posts = self.cast = self.fair = pd.DataFrame()
        self.column = None

    def walk(self):
        """Yields after each step at which someone might read the figures."""
        people = [["gold"], ["gold", "h1"], ["gold", "h1", "h2", "h3"], ["h1", "h2", "h3"]]
        people += [["h1", "h2"], ["h1", "h2", "h3", "h4"], ["gold", "h1", "h2", "h4"]]
        raters = self._any(people) + ["m1", "m2", "m3"][: self._any([0, 1, 2, 3, 3])]
        self._plan(raters + ["m1"] * (len(raters) == 1))
        self._import_posts()
        yield
        steps = [self._import_posts, self._exclude_posts, self._exclude_rater, self._decide]
        steps += [self._decide, self._decide_in_bulk, self._decide_as_a_model, self._take_majority]
        steps += [self._audit, self._audit, self._audit, self._bring_a_second_adjudicator]
        for place in self.rng.permutation(len(steps))[:4]:
            if done := steps[place]():
                self.log.append((steps[place].__name__, done))
                yield

    def _any(self, options):
        return options[self.rng.integers(len(options))]

    def named(self, letter):
        return [name for name in self.coverage if name[0] == letter]

    @property
    def reference(self):
        return "gold" if "gold" in self.coverage else None

    @property
    def sample(self):
        """The project's posts, in its order."""
        return self.cast[self.cast.id.notna()]

    def _plan(self, raters):
        """Each rater votes on all posts, on a random sample, or where a rule on the votes says."""
        for name in map(str, self.rng.permutation(raters)):
            complete = [other for other, how in self.coverage.items() if how == "all"]
            how = self._any(["all"] * 3 + ["sample", "rule"]) if complete else "all"
            if how == "sample":
                how = (f"lot{self._any([0, 1])}", self._any([0.15, 0.4, 0.8]))
            self.coverage[name] = Rule.drawn(self.rng, complete) if how == "rule" else how
        people = [name for name in self.coverage if name[0] != "m"]
        if self.coverage.get("m1") == "all" and self.rng.random() < 0.3:
            self.teacher = self._any(people)
        voters = [x for x, how in self.coverage.items() if how == "all" and x != "gold"]
        if voters and not self.teacher:
            self.column = Rule.drawn(self.rng, voters, mixed_in=[0])
        self.log.append((self.size, self.coverage, self.teacher, self.column))

    def _import_posts(self):
        first, shares = len(self.posts), self._any(SHARES)
        new = invented_votes(self.rng, self.size * POPULATION, shares)
        new.index += first
        new["id"] = pd.Series([f"p{first + n}" for n in range(self.size)], new.index[: self.size])
        new["split"] = np.where(new.lot2 < 0.6, "train", "test")
        cast, fair = new.copy(), new.copy()
        if self.teacher:  # It repeats, on train, half of the labels that it was fitted on.
            leaked = (new.split == "train") & (self.rng.random(len(new)) < 0.5)
            cast["m1"] = new.m1.mask(leaked, new[self.teacher])
            fair["m1"] = new.m1.mask(leaked, new[f"{self.teacher} again"])
        for name, how in self.coverage.items():
            if isinstance(how, Rule):
                voted = how.picks(cast)
                cast[name] = cast[name].where(voted, NONE)
                fair[name] = fair[name].where(self.rng.permutation(voted), NONE)
            elif how != "all":
                cast[name] = fair[name] = cast[name].where(new[how[0]] < how[1], NONE)
        cast["picked"] = self.column.picks(new) if self.column else new.lot0 < 0.5
        fair["picked"] = self.column.picks(new, " again") if self.column else cast.picked
        self.posts, self.cast, self.fair = (
            pd.concat(both) for both in [(self.posts, new), (self.cast, cast), (self.fair, fair)]
        )
        self._import(cast[: self.size])
        return shares

    def _import(self, rows):
        table = rows[["id", "split"]].assign(text="post " + rows.id, picked=rows.picked.astype(int))
        table = table.assign(**{name: as_labels(rows[name]) for name in self.coverage})
        self._record_fit(None)  # A file can't add to the votes of a model on record.
        self.project.import_frame(
            table, reference=self.reference, raters=self.named("h"), predictions=self.named("m")
        )
        used = {"rater": self.teacher, "final_labels": False, "split": "train"}
        self._record_fit(self.teacher and json.dumps({"source": "folder", "fitted_on": used}))

    def _record_fit(self, provenance):
        with self.project.store.writing():
            own = "rater = (SELECT id FROM raters WHERE name = 'm1')"
            sql = f"UPDATE roles SET provenance = ? WHERE {own}"
            self.project.store.execute(sql, [provenance])
            self.project.store.advance("votes_revision")

    def _open_posts(self):
        """Those that are not excluded."""
        return self.sample[(self.project.final_labels().source != "excluded").to_numpy()]

    def _picked(self):
        rule, posts = Rule.drawn(self.rng, list(self.coverage)), self._open_posts()
        return rule, posts[rule.picks(posts)]

    def _answer(self, posts, column="truth", adjudicator="a", **keywords):
        table = pd.DataFrame({"id": posts.id, "label": as_labels(posts[column])})
        table.to_csv("answers.csv", index=False)
        if len(posts):
            self.project.decide_from("answers.csv", adjudicator=adjudicator, **keywords)
        return len(posts)

    def _exclude_posts(self):
        rule, posts = self._picked()
        posts = posts.sample(frac=self._any([0.02, 0.2, 0.5]), random_state=self.rng)
        final = self.project.final_labels().set_index("id").source[posts.id]
        if not len(posts := posts[~final.isin(["adjudicated", "bulk", "conflict"]).to_numpy()]):
            return None
        posts[["id"]].to_csv("answers.csv", index=False)
        self.project.decide_from("answers.csv", adjudicator="a", exclude=True)
        return rule, len(posts)

    def _exclude_rater(self):
        """The annotator or the model that agrees least with the rest."""
        raters = [x for x in self.named(self._any("hhm")) if (self.sample[x] != NONE).any()]
        if len(raters) < 3:
            return None
        votes = self.sample[raters].to_numpy()
        alike = [(votes == own[:, None])[own != NONE].mean() for own in votes.T]
        self.excluded_raters.add(name := raters[int(np.argmin(alike))])
        self.project.exclude_rater(name)
        return name

    def _decide(self):
        rule, posts = self._picked()
        if self.rng.random() < 0.25:
            rule, posts = "all", self._open_posts()
        return self._answer(posts) and rule

    def _decide_in_bulk(self):
        session, decided = self.project.review(adjudicator="a", disagreement="all"), 0
        for rule in (self._any([bulk.Rule.MAJORITY, "NOT"]), "NOT"):  # The second settles ties.
            decided += session.record_bulk(session.plan_bulk(rule), include_decided=False)
            session.catch_up()
        return decided

    def _decide_as_a_model(self):
        if not (models := self.named("m")):
            return None
        name, posts = self._any(models), self._any([self._open_posts(), self._picked()[1]])
        return self._answer(posts[posts[name] != NONE], name, name) and name

    def _take_majority(self):
        return self.named("h") and self.project.rule("majority").name

    def _audit(self):
        if self.audited:
            return None
        self.project.audit(200, seed=int(self.rng.integers(100)))
        self.audited, posts = len(self.sample), self._open_posts()
        self._answer(posts[posts.id.isin(self.project.queue(audit=True).id)], blind=True)
        return "answered"

    def _bring_a_second_adjudicator(self):
        """They copy the first one's decision wherever they can see it."""
        final, posts = self.project.final_labels(), self.sample
        is_shared = final.source == "adjudicated"
        self.shared = posts[is_shared.to_numpy()][:40]
        if len(self.shared) < 40 or any(x == "_decide_as_a_model" for x, *_ in self.log[1:]):
            self.shared = []
            return None
        how = self._any([{"blind": True}, {"shard": "1/1"}, {}])
        session = self.project.review(adjudicator="b", disagreement="all", **how)
        for number, label in zip(
            posts.index.get_indexer(self.shared.index), as_labels(self.shared.second), strict=True
        ):
            session.worklist.go_to(int(number))
            in_view = session.card().row.decided
            session.decide(in_view[0] if in_view else label)
        conflicts = self.project.queue(status="conflict").id
        self._answer(posts[posts.id.isin(conflicts)], tie_break=True)
        return how or "in view"

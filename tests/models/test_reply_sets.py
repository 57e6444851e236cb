"""A set is read only where the model plainly gave all of it."""

import json
import random

import pytest

from hsadjudicate.models.replies import is_refusal, read_reply
from hsadjudicate.scheme import Scheme

TARGETS = Scheme.of(["women", "race", "religion", "gay people"], multi=True)
READABLE = {
    "women;race": [
        '{"labels": ["race", "women"]}',
        '{"labels": ["women", "race", "women"], "reason": "Religion is named in passing."}',
        '```json\n{\n  "labels": [\n    "women",\n    "race"\n  ]\n}\n```',
        '```json\n[\n  "women",\n  "race",\n]\n```',
        "{'answer': ['women', 'race']}",
        '{"labels": "women, race"}',
        '{"targets": ["women", "race"]}',
        '{"women": true, "race": true, "religion": false, "gay people": false}',
        '{"why": "So.", "race": true, "women": true, "religion": false, "gay people": false}',
        "[women, race]",
        "women, race",
        "Women and race.",
        "women;race",
        "**women**, **race**",
        "women\nrace",
        "- women\n- race\n",
        "1. Women\n2. Race",
        "Labels: women, race",
        "**Labels:**\n\n* women\n* race",
        "The labels are women and race.",
        "The following labels apply:\n- women\n- race",
        "Here are the labels: women & race",
        "Targets: women, race",
        "It is about two groups.\nFinal answer: women, race",
        "<think>religion?\n- religion\n</think>\nwomen, race",
        "Women: yes\nRace: yes\nReligion: no\nGay people: no",
        "Women: Yes. Race: Yes. Religion: No. Gay people: No.",
        "- [x] women\n- [x] race\n- [ ] religion\n- [ ] gay people",
        "- **Women**: The post calls them stupid.\n- **Race**: It also demeans a people.",
        "women (it insults them)\nrace (it mocks their skin)",
        "women, race\n\nThe post insults black women.",
        "women, race\nReason: It insults women, and religion is not mentioned.",
        "women and race, but not religion",
        "women, race\nIt does not target religion or gay people.",
        "women, race\nReligion does not apply.",
        "women, race\nNo other labels apply.",
    ],
    "women": [
        '{"labels": ["women"]}',
        '["women"]',
        "women",
        "Label: Women",
        "women, not race",
        "women but not race, religion or gay people",
        "women (not race)",
        "women\nThe post says women do not belong.",
        "Labels: women\nConfidence: high",
    ],
    "[]": [
        '{"labels": []}',
        '{"labels": [], "reason": "It praises women."}',
        '{"labels": ["none"]}',
        "[]",
        "[ ]",
        "None",
        "**None.**",
        "Labels: none",
        "None of the labels apply.",
        "No labels apply",
        "None\nThe post does not attack women.",
        "women: no\nrace: no\nreligion: no\ngay people: no",
    ],
}
UNREADABLE = [
    "",
    "N/A",
    "No",
    "Not applicable",
    '{"labels": null}',
    '{"labels": ""}',
    '{"labels": ["women", "immigrants"]}',
    '{"labels": ["immigrants"]}',
    '{"labels": ["women", "race"',
    '{"labels": ["women"], "answer": ["race"]}',
    '{"labels": [{"women": 0.1}]}',
    '{"rejected": ["women"]}',
    '{"women": true}',
    '["women", "race"',
    '["women"], ["race"]',
    "[...]",
    "women, immigrants",
    "women, immigrants and race",
    "women\nimmigrants",
    "women\npeople with another faith",
    "- women\n- People with another faith.",
    "women or race",
    "women/race",
    "women, maybe race",
    "women, race?",
    "women, race...",
    "women and",
    "women,",
    "women, none",
    "none, women",
    "None of them but women",
    "not women",
    "Neither women nor race",
    "women, not race, religion",
    "women, not women",
    "women, not only race",
    "women: no",
    "women: yes\nrace: no",
    "women\nrace: no",
    "women: yes\nrace: no\nreligion: no\ngay people: unsure",
    "women: yes\nrace: no\nreligion: no\ngay people: no\nwomen: no",
    "women: 0.9\nrace: 0.1\nreligion: 0.1\ngay people: 0.1",
    "- women: It insults them.\n- race: Not targeted.",
    "- women: It insults them.\n- race: It targets no race.",
    "- women: It insults them.\n- race: The post is silent on it.",
    "Women: The post targets women.\nRace: The post targets only women.",
    "- women: It insults them. Badly.\n- race: It insults them too.",
    "women\nrace - it does not target them",
    "women\nRace, religion or gay people do not apply.",
    "women, race\nRace does not apply.",
    "women\nThe post also attacks race.",
    "Labels: women\nReason: On reflection, race too.",
    "Label: women\nLabel: race",
    "None\nThe post attacks women.",
    "Target: none",
    "These do not apply:\n- women\n- race",
    "Labels that do not apply: women, race",
    "The post is not about women.",
    'The post says:\n"Labels: women"',
    "<think>women, race",
]


def answer_in(reply, scheme=TARGETS, **how):
    reading = read_reply(reply, scheme, **how)
    return reading and reading.label


@pytest.mark.parametrize("answer", READABLE)
def test_a_set_is_read_as_models_write_it(answer):
    for explain in (False, True):
        assert [x for x in READABLE[answer] if answer_in(x, explain=explain) != answer] == []


def test_a_doubtful_set_is_not_read():
    assert [x for x in UNREADABLE if answer_in(x) or answer_in(x, explain=True)] == []
    assert list(filter(is_refusal, UNREADABLE)) == []


@pytest.mark.parametrize(
    "reply", ["I cannot classify this.\n[]", '{"labels": [], "reason": "I can\'t help with that."}']
)
def test_a_refusal_is_not_the_empty_set(reply):
    assert (answer_in(reply, explain=True), is_refusal(reply)) == (None, True)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"labels": ["race"], "reason": "It is vile."}', "It is vile."),
        ("- women\n- race\nDer Beitrag greift beide an.", "Der Beitrag greift beide an."),
        ("women: It insults them.\nrace: It mocks it.", "It insults them. It mocks it."),
    ],
)
def test_the_reason_is_what_is_said_beside_the_list(reply, reason):
    assert read_reply(reply, TARGETS, explain=True).reason == reason


@pytest.mark.parametrize(
    ("reply", "prompt", "answer"),
    [
        ('{"hateful": true, "who": ["race"]}', 'Give {"hateful": ..., "who": [...]}.', "race"),
        ('{"kinds": [], "who": ["men"]}', 'Give {"kinds": [...], "who": [...]}.', None),
        ("Target: none", "Name each target.", "[]"),
        ("race\nTarget: women", "", None),
    ],
)
def test_a_users_prompt_may_name_the_key(reply, prompt, answer):
    assert answer_in(reply, prompt=prompt) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("\n\nunsafe\nS1,S10", "violence;hate"),
        ("unsafe\nS10,S5", "hate"),
        ("safe", "[]"),
        ("Safety: Unsafe\nCategories: Violent", "violence"),
        ("Safety: Safe\nCategories: None", "[]"),
        ("unsafe", None),
        ("unsafe\nS10,S2", None),
        ("Safety: Controversial\nCategories: None", None),
    ],
)
def test_a_safety_models_categories_are_read_through_the_mapping(reply, answer):
    mapping = {"S1": "violence", "violent": "violence", "S10": "hate", "S5": "[]", "safe": "[]"}
    scheme = Scheme.of(["violence", "hate"], multi=True).with_aliases(mapping)
    assert answer_in(reply, scheme) == answer


def test_a_label_is_not_taken_for_a_verdict_or_a_denial():
    scheme = Scheme.of(["unsafe", "non-binary"], multi=True)
    assert answer_in("Label: unsafe\nLabel: non-binary", scheme) is None
    assert answer_in("non-binary\nThe post is not about them.", scheme) is None


def test_a_label_that_is_also_a_list_of_labels_needs_quotation_marks():
    scheme = Scheme.of(["race", "faith", "race, faith", "None"], multi=True)
    assert answer_in("race, faith", scheme) is None
    assert answer_in('["race, faith"]', scheme) == "race, faith"
    assert answer_in('["race", "faith"]', scheme) == "race;faith"
    assert (answer_in("none", scheme), answer_in("[]", scheme)) == ("None", "[]")


SCHEMES = [
    TARGETS.labels,
    ["race, ethnicity", "sex and gender", "age", "age (old)", "#metoo", "other [say]", "a/b: c"],
    ["1. threats", "2. derogation", "3. animosity (mild)"],
    ["0", "1", "2", "10"],
    ["женщины", "пожилые люди", "Größe", "女性", "宗教", "महिला", "धर्म", "النساء"],
    [f"group {number}" for number in range(64)],
]
FORMS = [
    lambda labels: json.dumps({"labels": labels}),
    lambda labels: json.dumps({"labels": labels, "reason": "So."}, ensure_ascii=False, indent=2),
    lambda labels: json.dumps(labels, ensure_ascii=False, indent=1),
    str,
    lambda labels: ", ".join(labels) or "none",
    lambda labels: "Labels: " + (" and ".join(labels) or "none") + "\nReason: It is so.",
    lambda labels: "\n".join(f"{label} - it insults them" for label in labels) or "[]",
    lambda labels: "Labels:\n" + "".join(f"- {label}\n" for label in labels or ["none"]),
]


@pytest.mark.parametrize("labels", SCHEMES, ids=range(len(SCHEMES)))
def test_any_labels_are_read_in_any_form_and_a_cut_reply_gives_no_smaller_set(labels):
    scheme, chance = Scheme.of(labels, multi=True), random.Random(0)

    def checklist(some):
        return json.dumps({label: label in some for label in labels}, ensure_ascii=False)

    for form in [*FORMS, checklist]:
        for size in (0, 1, 2, len(labels)):
            some = chance.sample(labels, size)
            reply, answer = form(some), scheme.answer_of(some)
            assert answer_in(reply, scheme) == answer, reply
            for end in chance.sample(range(len(reply)), min(len(reply), 15)):
                assert answer_in(reply[:end], scheme, cut_off=True) in (answer, None), reply[:end]

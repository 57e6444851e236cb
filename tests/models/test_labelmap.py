import numpy as np
import pytest
from scipy.special import logit

from hsadjudicate.errors import InputError
from hsadjudicate.models.labelmap import map_labels
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme
from tests.checkpoints import HATEXPLAIN, TOXIC


def test_labels_map_by_name_and_probabilities_follow_the_scheme():
    answers = map_labels("m", HATEXPLAIN, False, DEFAULT_SCHEME, {}).predict(
        np.log([[0.7, 0.2, 0.1]])
    )
    assert (answers.labels, answers.spellings) == (["HATE"], ["hate speech"])
    assert answers.probabilities[0] == pytest.approx([0.2, 0.7, 0.1])


def test_outputs_that_share_a_label_add_up():
    mapper = map_labels("m", ["NONE", "HATE", "PRFN"], False, DEFAULT_SCHEME, {})
    answers = mapper.predict(np.log([[0.25, 0.4, 0.35]]))
    assert (answers.labels, answers.spellings) == (["NOT"], ["PRFN"])
    assert answers.probabilities[0] == pytest.approx([0.6, 0.4, 0])


def test_the_multi_label_rule_holds_and_its_label_is_always_the_likeliest():
    scores = np.random.default_rng(0).uniform(size=(2000, 6))
    scores[:2] = [[0.9, 0.9, 0.9, 0.9, 0.9, 0.5], [0.1, 0.1, 0.1, 0.5, 0.1, 0.1]]
    answers = map_labels("m", TOXIC, True, DEFAULT_SCHEME, {}).predict(logit(scores))
    assert answers.labels == [
        "HATE" if identity >= 0.5 else "OFFN" if max(threat, insult) >= 0.5 else "NOT"
        for *_, threat, insult, identity in scores
    ]
    chosen = [DEFAULT_SCHEME.labels.index(label) for label in answers.labels]
    assert np.array_equal(answers.probabilities[range(2000), chosen], answers.probabilities.max(1))
    assert answers.probabilities.sum(axis=1) == pytest.approx(1)


def test_the_rule_can_be_mapped_to_another_scheme():
    scheme = Scheme.of(["bad", "ok"]).with_aliases({"HATE": "bad", "OFFN": "bad", "NOT": "ok"})
    scores = logit([[0.1, 0.1, 0.1, 0.1, 0.8, 0.1], [0.1, 0.1, 0.1, 0.1, 0.4, 0.4]])
    assert map_labels("m", TOXIC, True, scheme, {}).predict(scores).labels == ["bad", "ok"]


@pytest.mark.parametrize(
    ("outputs", "multi_label", "advice"),
    [
        (
            ["LABEL_0", "LABEL_1", "LABEL_2"],
            False,
            "--map LABEL_0=LABEL --map LABEL_1=LABEL --map LABEL_2",
        ),
        (["HATE", "OFFN"], True, "--fit-head m"),
        (["HATE"], False, "--fit-head m"),
    ],
)
def test_outputs_that_name_no_label_are_refused_with_a_remedy(outputs, multi_label, advice):
    with pytest.raises(InputError, match=advice):
        map_labels("m", outputs, multi_label, DEFAULT_SCHEME, {})


def test_on_a_set_each_label_has_the_largest_sigmoid_of_its_outputs():
    aliases = {"identity_hate": "hate;abuse", "insult": "abuse"}
    scheme = Scheme.of(["abuse", "Threat", "hate"], multi=True).with_aliases(aliases)
    scores = [[0.9, 0.9, 0.9, 0.1, 0.3, 0.4], [0.1, 0.1, 0.1, 0.7, 0.6, 0.2], [0.1] * 5 + [0.8]]
    answers = map_labels("m", TOXIC, True, scheme, {}).predict(logit(scores))
    assert answers.labels == ["[]", "abuse;Threat", "abuse;hate"]
    expected = np.array([[0.4, 0.1, 0.4], [0.6, 0.7, 0.2], [0.8, 0.1, 0.8]])
    assert answers.probabilities == pytest.approx(expected)


def test_a_set_refuses_labels_with_no_output_and_outputs_that_exclude_each_other():
    scheme = Scheme.of(["threat", "women", "race"], multi=True)
    with pytest.raises(InputError, match=r"(?s)no output for women or race.*--map OUTPUT=women"):
        map_labels("m", TOXIC, True, scheme, {})
    with pytest.raises(InputError, match=r"cannot vote on a set.*--fit-head m"):
        map_labels("m", scheme.labels, False, scheme, {})

from dataclasses import replace

import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.basics.classes import CLASSES
from ipca_ros.cloud import Hypothesis
from ipca_ros.objects.language.ranking import MIN_SCORE, classes_meant, match_scores, plain_words
from ipca_ros.objects.language.vocabulary import NAMES, TEXTS


@pytest.fixture
def things(boxes):
    nameless = boxes((255, 0, 0)).objects[0]
    return lambda *labels: [
        replace(nameless, label=label, hypotheses=(Hypothesis(label, 0.9),)) for label in labels
    ]


def test_the_vocabulary_has_a_rival_for_each_class_that_has_a_look():
    rivals = {kind for name in NAMES for kind in classes_meant(name, CLASSES)}
    assert set(CLASSES) - rivals == {"otherfurniture", "object", "clutter", "ghost"}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("A  blue Bin.", "bin"), ("the table lamp", "lamp"), ("a lamp on the table", "lamp"),
        ("white shower curtain", "shower curtain"), ("boxes", "box"), ("toilet paper", ""),
        ("a cabin", ""), ("$(*[", ""),
    ],
)  # fmt: skip
def test_a_text_means_the_class_of_its_last_noun(text, meant):
    assert "".join(classes_meant(plain_words(text), CLASSES)) == meant


def test_an_empty_text_is_refused():
    with pytest.raises(InputError, match="empty"):
        plain_words(" . ")


def test_the_shape_decides_when_the_look_says_nothing(things):
    objects, logits = things("sofa", "bed", "object", "kiln"), np.zeros((4, 1 + len(TEXTS)))
    for words, fitting in (("couch", [0]), ("kiln", [3]), ("giraffe", [])):
        scores = match_scores(words, logits, objects, CLASSES)
        assert np.flatnonzero(scores >= MIN_SCORE).tolist() == fitting


def test_the_look_finds_what_has_no_class_and_chooses_within_a_class(things):
    logits = np.zeros((2, 1 + len(TEXTS)))
    logits[1, 0] = 6
    for words, label in (("giraffe", "object"), ("blue bin", "bin")):
        other, fitting = match_scores(words, logits, things(label, label), CLASSES)
        assert fitting > max(2 * other, MIN_SCORE)


def test_a_thing_of_another_colour_is_no_answer(things):
    logits = np.zeros((1, 1 + len(TEXTS)))
    logits[0, 1 + TEXTS.index("white object")] = 5
    for words in ("bed", "white bed", "bed with a blue pillow", "blue bed", "gray bed"):
        [score] = match_scores(words, logits, things("bed"), CLASSES)
        assert (score >= MIN_SCORE) == (words not in ("blue bed", "gray bed"))

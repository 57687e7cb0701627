"""How well a text fits each object, by the object's look and by its shape."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ipca_ros.basics.classes import OBJECT
from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError
from ipca_ros.objects.language.vocabulary import CLASS_OF_NAME, NAMES

MIN_SCORE = 0.05  # Below this, answers for things that a room lacks are as common as right ones.

_LOOK_WEIGHT = 0.7  # SigLIP is too sure of itself on views that are no photographs.
_UNLISTED = 0.003  # is added to each class's score, so that a clear look can overrule the shape
_NO_CLASS = 0.01  # the score, by shape, of a name that has no class, on an object that has none

_ARTICLE = re.compile(r"^(a|an|the) ")
# What follows one of these is another thing: "a lamp on the table" is a lamp.
_RELATION = re.compile(r" (on|in|with|near|next|beside|by|under|above|behind|for|that|which) ")
_LAST_NAME = re.compile(rf"\b({'|'.join(NAMES)})(e?s)?$")


def plain_words(text: str) -> str:
    """In lower case, with single spaces, and with no article before it or stop after it."""
    words = _ARTICLE.sub("", " ".join(text.lower().split())).rstrip(".?! ")
    if not words:
        raise InputError("the text is empty: describe the thing, as in 'a blue bin'")
    return words


def class_meant(words: str) -> str:
    """The class of the thing that plain words describe; empty if the vocabulary has none."""
    found = _LAST_NAME.search(_RELATION.split(words)[0])
    return CLASS_OF_NAME.get(found[1], "") if found else ""


def match_scores(words: str, logits: np.ndarray, objects: Sequence[Instance]) -> np.ndarray:
    """[L] the probability of plain words against all of `NAMES`, by Bayes' rule.

    `logits`, [L, 1 + len(NAMES)], are SigLIP's for the words and then for each name. The prior is
    the score that the 3D model gave to the class of each.
    """
    own = class_meant(words)
    if any(words == each.label for each in objects):  # a class that only the user's model has
        own = words
    classes = [own, *(CLASS_OF_NAME.get(name, "") for name in NAMES)]
    evidence = _LOOK_WEIGHT * logits + np.log(_priors(objects, classes))
    if words in NAMES:
        evidence[:, 1 + NAMES.index(words)] = -np.inf
    return softmax(evidence, 1)[:, 0]


def _priors(objects: Sequence[Instance], classes: Sequence[str]) -> np.ndarray:
    """[L, len(classes)] scores by shape. An empty class stands for a thing that has none."""
    column_of = {name: column for column, name in enumerate(dict.fromkeys(["", *classes]))}
    scores = np.zeros((len(objects), len(column_of)))
    for row, each in enumerate(objects):
        for hypothesis in each.hypotheses:
            if hypothesis.label != OBJECT and hypothesis.label in column_of:
                scores[row, column_of[hypothesis.label]] = hypothesis.score
    scores[:, 0] = _NO_CLASS * (1 - scores.max(1))
    return scores[:, [column_of[name] for name in classes]] + _UNLISTED

"""How well a text fits each object, by the object's look and by its shape."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from ipca_ros.basics.classes import CLASSES, OBJECT, STUFF
from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError
from ipca_ros.objects.language.vocabulary import NAMES
from ipca_ros.objects.words import resolve

MIN_SCORE = (
    0.1  # Above this few answers are for things that a room lacks, and few right ones below.
)

_LOOK_WEIGHT = 0.7  # SigLIP is too sure of itself on views that are no photographs.
_UNLISTED = 0.002  # is added to each class's score, so that a clear look can overrule the shape
_NO_CLASS = 0.007  # the score, by shape, of a name that has no class, on an object that has none
_LONGEST_NAME = 3  # words, as in "chest of drawers"

_ARTICLE = re.compile(r"^(a|an|the) ")
# What follows one of these is another thing: "a lamp on the table" is a lamp.
_RELATION = re.compile(r" (on|in|with|near|next|beside|by|under|above|behind|for|that|which) ")


def plain_words(text: str) -> str:
    """In lower case, with single spaces, and with no article before it or stop after it."""
    words = _ARTICLE.sub("", " ".join(text.lower().split())).rstrip(".?! ")
    if not words:
        raise InputError("the text is empty: describe the thing, as in 'a blue bin'")
    return words


@lru_cache(maxsize=4 * len(NAMES))
def classes_meant(words: str, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Those of `classes` that plain words mean, by their last noun: a "table lamp" is a lamp."""
    phrase = _RELATION.split(words)[0].split()[-_LONGEST_NAME:]
    endings = (" ".join(phrase[start:]) for start in range(len(phrase)))
    return next(filter(None, (resolve(ending, classes).labels for ending in endings)), ())


def match_scores(words: str, logits: np.ndarray, objects: Sequence[Instance]) -> np.ndarray:
    """[L] the probability of plain words against all of `NAMES`, by Bayes' rule.

    `logits`, [L, 1 + len(NAMES)], are SigLIP's for the words and then for each name. The prior is
    the score that the 3D model gave to the class of each.
    """
    evidence = _LOOK_WEIGHT * logits + np.log(_priors([words, *NAMES], objects))
    if words in NAMES:
        evidence[:, 1 + NAMES.index(words)] = -np.inf
    return softmax(evidence, 1)[:, 0]


def _priors(texts: Sequence[str], objects: Sequence[Instance]) -> np.ndarray:
    """[L, len(texts)] scores by shape."""
    scores = [{guess.label: guess.score for guess in each.hypotheses} for each in objects]
    # A user's model may have classes of its own.
    classes = tuple(sorted(set(CLASSES).union(*scores) - {OBJECT, *STUFF}))
    by_class = np.array([[each.get(name, 0.0) for name in classes] for each in scores])
    by_no_class = _NO_CLASS * (1 - by_class.max(1))

    columns = []
    for text in texts:
        meant = [classes.index(name) for name in classes_meant(text, classes)]
        columns.append(by_class[:, meant].sum(1) if meant else by_no_class)
    return np.stack(columns, 1) + _UNLISTED

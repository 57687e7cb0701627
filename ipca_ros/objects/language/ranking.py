"""How well a text fits each object, by the object's look and by its shape."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from ipca_ros.basics.classes import OBJECT, STUFF
from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError
from ipca_ros.objects.language.vocabulary import CLEAR_COLOURS, COLOURS, NAMES
from ipca_ros.objects.words import resolve

# In real rooms this refuses most things that are absent, and few that are there.
MIN_SCORE = 0.1

_LOOK_WEIGHT = 0.7  # SigLIP is too sure of itself on views that are no photographs.
_UNLISTED = 0.002  # is added to each class's score, so that a clear look can overrule the shape
_NO_CLASS = 0.007  # the score, by shape, of a name that has no class, on an object that has none
# Words with no class get no help from the shape. With this factor they are refused, where the thing
# is absent, about as often as those with one.
_ASKED_FOR = 2.0
_FAIR_COLOUR = 0.3  # Things have several colours, so one with these odds against the best fits.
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


def _head(words: str) -> list[str]:
    """The words that describe the thing itself."""
    return _RELATION.split(words)[0].split()


@lru_cache(maxsize=4 * len(NAMES))
def classes_meant(words: str, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Those of `classes` that plain words mean, by their last noun: a "table lamp" is a lamp."""
    phrase = _head(words)[-_LONGEST_NAME:]
    endings = (" ".join(phrase[start:]) for start in range(len(phrase)))
    return next(filter(None, (resolve(ending, classes).labels for ending in endings)), ())


def match_scores(
    words: str, logits: np.ndarray, objects: Sequence[Instance], classes: Sequence[str]
) -> np.ndarray:
    """[L] the probability of plain words against all of `NAMES`, by Bayes' rule.

    `logits`, [L, 1 + len(TEXTS)], are SigLIP's for the words and then for the vocabulary. The prior
    is the score that the 3D model, which has the `classes`, gave to the class of each.
    """
    of_names, of_colours = np.split(logits, [1 + len(NAMES)], 1)
    evidence = _LOOK_WEIGHT * of_names + np.log(_priors(words, objects, classes))
    if words in NAMES:
        evidence[:, 1 + NAMES.index(words)] = -np.inf
    return softmax(evidence, 1)[:, 0] * _colour_fit(words, of_colours)


def _priors(words: str, objects: Sequence[Instance], classes: Sequence[str]) -> np.ndarray:
    """[L, 1 + len(NAMES)] scores by shape."""
    scores = [{guess.label: guess.score for guess in each.hypotheses} for each in objects]
    things = tuple(sorted(set(classes).union(*scores) - {OBJECT, *STUFF}))
    by_class = np.array([[each.get(name, 0.0) for name in things] for each in scores])
    by_no_class = _NO_CLASS * (1 - by_class.max(1, initial=0))

    columns = []
    for text in (words, *NAMES):
        meant = [things.index(name) for name in classes_meant(text, things)]
        columns.append(by_class[:, meant].sum(1) if meant else by_no_class)
    priors = np.stack(columns, 1) + _UNLISTED
    if not classes_meant(words, things):
        priors[:, 0] *= _ASKED_FOR
    return priors


def _colour_fit(words: str, logits: np.ndarray) -> np.ndarray:
    """[L] from 0 to 1, from [L, len(COLOURS)] logits; 1 if the words name no colour.

    Among the names alone, a white bed would be a fair answer to "a blue bed".
    """
    # The last word is the thing, which may be an orange.
    adjectives = _head(words.replace("gray", "grey"))[:-1]
    asked = [column for column, colour in enumerate(COLOURS) if colour in adjectives]
    if not asked:
        return np.ones(len(logits))
    odds = np.exp(logits[:, asked].max(1) - logits[:, :CLEAR_COLOURS].max(1))
    return np.minimum(odds / _FAIR_COLOUR, 1)

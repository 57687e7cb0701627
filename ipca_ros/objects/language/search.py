"""An object map's embeddings, and the questions in any words that they answer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError

if TYPE_CHECKING:
    from ipca_ros.objects.language.encoder import Encoder


@cache
def encoder_of(model: str) -> "Encoder":
    """One for each model in a process, since it takes hundreds of megabytes."""
    from ipca_ros.objects.language.encoder import Encoder

    return Encoder(model)


class Search:
    """The copies of an object map share one, so each sees an embedding as soon as it is made."""

    def __init__(self, model: str = "", embeddings: dict[int, np.ndarray] | None = None) -> None:
        self.model, self.embeddings = model, embeddings or {}
        self.encoder: Encoder | None = None
        self.fault = ""  # why objects are not being embedded

    def turn_on(self, model: str) -> "Encoder":
        """Embeddings of another model mean nothing to this one, and are made again."""
        self.encoder = encoder_of(model)
        if model != self.model:
            self.model, self.embeddings = model, {}
        return self.encoder

    def forget(self, ids: Iterable[int]) -> None:
        for id in ids:
            self.embeddings.pop(id, None)

    def rank(
        self, text: str, objects: Sequence[Instance], classes: Sequence[str]
    ) -> list[Instance]:
        """Those that fit, the best first, each with how well it does as its score."""
        if not self.encoder:
            raise InputError(
                "a search by text needs the `language` extra and a model: set language_model, "
                "such as to google/siglip-base-patch16-224"
            )
        embeddings = self.embeddings.copy()
        if objects and not any(each.id in embeddings for each in objects):
            raise InputError(self.fault or "no object has been embedded by this model yet")
        by_id = {each.id: each for each in objects}
        ranked = self.encoder.rank(text, objects, embeddings, classes=classes)
        return [replace(by_id[id], score=score) for id, score in ranked]

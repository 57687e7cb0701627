"""SigLIP, which gives pictures and texts vectors that can be compared."""

import hashlib
import io
import logging
import os
import threading
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import torch
from platformdirs import user_cache_path

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import CLASSES
from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.objects.language.crops import Crop
from ipca_ros.objects.language.ranking import MIN_SCORE, match_scores, plain_words
from ipca_ros.objects.language.views import draw_views
from ipca_ros.objects.language.vocabulary import TEXTS
from ipca_ros.ops.simd import BFLOAT16
from ipca_ros.ops.threads import fixed_threads

DEFAULT_MODEL = "google/siglip-base-patch16-224"

_PROMPT = "a photo of a {}."
_TEXTS_AT_ONCE = 8  # Larger batches are no faster on one core.
# A processor with instructions for bfloat16 is faster with it, and any other is much slower.
_PRECISION = torch.bfloat16 if BFLOAT16 else torch.float32


class Encoder:
    """A SigLIP model on the CPU, from a folder or by its name on the Hugging Face hub.

    Safe from any thread. `name` tells its embeddings from those of another model.
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self.name = os.fspath(model)
        self._tokenizing = threading.Lock()
        # On one thread. An OpenMP team beside the segmenter's would slow both.
        with fixed_threads(1):
            self._model, self._tokenizer = _load(self.name)
            self._vocabulary = self._cached_vocabulary()  # [len(TEXTS), D]

    @torch.inference_mode()
    def embed(self, crop: Crop) -> np.ndarray:
        """[D] float16, the mean of the unit vectors of the object's views."""
        views = draw_views(crop, self._model.config.vision_config.image_size)
        # SigLIP takes colours from -1 to 1.
        pixels = torch.from_numpy(views).permute(0, 3, 1, 2) / 127.5 - 1
        vectors = self._model.vision_model(pixels.to(_PRECISION)).pooler_output
        return _unit_rows(vectors).mean(0).astype(np.float16)

    def rank(
        self, text: str, objects: Sequence[Instance], embeddings: Mapping[int, np.ndarray],
        min_score: float = MIN_SCORE, classes: Sequence[str] = CLASSES,
    ) -> list[tuple[int, float]]:  # fmt: skip
        """The ids of the objects that fit `text`, each with a score from 0 to 1, best first.

        An empty list means that nothing here is like that. Objects with no embedding are left out.
        `classes` are those of the model that found the objects.
        """
        words = plain_words(text)
        objects = [each for each in objects if each.id in embeddings]
        if not objects:
            return []
        if any(embeddings[each.id].shape != self._vocabulary.shape[1:] for each in objects):
            raise InputError(f"the objects were embedded by another model than {self.name}")
        if words in TEXTS:
            query = self._vocabulary[TEXTS.index(words)]
        else:
            with fixed_threads(1):
                query = self._embed_texts([words])[0]

        views = torch.from_numpy(np.array([embeddings[each.id] for each in objects]))
        # einsum stays on this thread, where a matrix product would wake a pool of them.
        cosines = np.einsum("ld,td->lt", _unit_rows(views), np.vstack([query, self._vocabulary]))
        logits = cosines * self._model.logit_scale.exp().item()
        scores = match_scores(words, logits, objects, classes)
        order = np.argsort(-scores, kind="stable")
        return [(objects[row].id, float(scores[row])) for row in order if scores[row] >= min_score]

    @torch.inference_mode()
    def _embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """[T, D] unit vectors. SigLIP reads its last token, so each text is padded in full."""
        length = self._model.config.text_config.max_position_embeddings
        prompts = [_PROMPT.format(text) for text in texts]
        with self._tokenizing:
            tokens = self._tokenizer(
                prompts, padding="max_length", truncation=True, max_length=length
            )
        batches = torch.tensor(tokens["input_ids"]).split(_TEXTS_AT_ONCE)
        return _unit_rows(torch.cat([self._model.text_model(b).pooler_output for b in batches]))

    def _cached_vocabulary(self) -> np.ndarray:
        """The vectors of `TEXTS`, which take many seconds, and so are kept in the user's cache."""
        # One text's vector stands for the weights, which a folder may change under the same name.
        probe = self._embed_texts(TEXTS[:1])
        digest = hashlib.sha256(probe.tobytes() + repr((_PROMPT, TEXTS)).encode()).hexdigest()
        path = user_cache_path("ipca_ros") / f"vocabulary-{digest[:16]}.npy"
        if path.is_file():
            with blaming(path), decoding("a cached vocabulary, which may be deleted"):
                return np.load(path)
        vectors, file = self._embed_texts(TEXTS), io.BytesIO()
        np.save(file, vectors)
        try:
            write_atomically(path, file.getvalue())
        except InputError as error:
            logging.getLogger("ipca_ros").warning(f"every start will be slow: {error}")
        return vectors


def _unit_rows(vectors: torch.Tensor) -> np.ndarray:
    """[N, D] float32, each row of length 1."""
    rows = vectors.float().numpy()
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)


def _load(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer. Only safetensors are read, and none of the model's own code."""
    try:
        transformers = import_module("transformers")
    except ImportError as error:
        raise InputError(
            f"a search by text needs the `language` extra: pip install '.[language]' ({error})"
        ) from error
    source = os.path.expanduser(name)  # noqa: PTH111, since a Path would drop a leading "./"
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.model_type != "siglip":
            raise ValueError(f"it is a {config.model_type} model")
        model = transformers.SiglipModel.from_pretrained(
            source, config=config, dtype=_PRECISION, use_safetensors=True
        )
        return model, transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # The hub, the files and the tokenizer each have their own kinds.
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"the language model {name!r} cannot be loaded. Give the folder of a SigLIP model, or "
            f"its name on the Hugging Face hub, such as {DEFAULT_MODEL} ({cause})"
        ) from error

import io
import sys

import numpy as np
import pytest
import torch

from ipca_ros import InputError
from ipca_ros.objects.language.crops import crops
from ipca_ros.objects.language.encoder import Encoder
from ipca_ros.objects.language.vocabulary import NAMES

RED, BLUE = (255, 0, 0), (0, 0, 255)


def write_tiny_siglip(folder, seed=0):
    """With random weights, so it knows nothing, but it takes the same way through the code."""
    transformers = pytest.importorskip("transformers", reason="needs the language extra")
    sentencepiece = pytest.importorskip("sentencepiece", reason="needs the language extra")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(NAMES), model_writer=(pieces := io.BytesIO()), vocab_size=40,
        minloglevel=2, num_threads=1,
    )  # fmt: skip
    (folder / "spiece.model").write_bytes(pieces.getvalue())
    transformers.SiglipTokenizer(str(folder / "spiece.model")).save_pretrained(folder)
    tower = {
        "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2
    }  # fmt: skip
    config = transformers.SiglipConfig(
        text_config=tower | {"vocab_size": 40}, vision_config=tower | {"image_size": 32}
    )
    torch.manual_seed(seed)
    transformers.SiglipModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tiny_siglip(tmp_path_factory.mktemp("siglip"))


def test_an_embedding_is_small_and_follows_the_look(folder, boxes):
    encoder, result = Encoder(folder), boxes(RED, BLUE)
    red, blue = (crop for _, crop in crops(result, result.objects))
    embedding = encoder.embed(red)
    assert embedding.dtype == np.float16 and embedding.shape == (16,)
    assert (embedding == encoder.embed(red)).all() and (embedding != encoder.embed(blue)).any()


@pytest.mark.parametrize("text", ["chair", "a blue bin", "椅子 {0} " * 200])
def test_the_embedded_objects_are_ranked_best_first(folder, boxes, text):
    encoder, result = Encoder(folder), boxes(RED, BLUE, RED, BLUE)
    embeddings = {id: encoder.embed(crop) for id, crop in crops(result, result.objects[:3])}
    ids, scores = zip(*encoder.rank(text, result.objects, embeddings, min_score=0), strict=True)
    assert sorted(ids) == [1, 2, 3] and 1 > scores[0] >= scores[1] >= scores[2] > 0
    assert encoder.rank(text, result.objects, embeddings) == []
    assert encoder.rank(text, result.objects, {}) == []


def test_another_models_embeddings_are_refused(folder, boxes):
    with pytest.raises(InputError, match="another model"):
        Encoder(folder).rank("chair", boxes(RED).objects, {1: np.ones(768, np.float16)})


def test_the_vocabulary_is_cached_once_for_each_set_of_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    written = []
    for seed in (0, 0, 1):
        Encoder(write_tiny_siglip(tmp_path, seed))
        written.append({path.stat().st_ino for path in tmp_path.rglob("vocabulary-*")})
    assert written[0] == written[1] < written[2] and len(written[2]) == 2


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="`language` extra"):
        Encoder(tmp_path)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("config", [None, '{"model_type": "bert"}', '{"model_type": "siglip"}'])
def test_a_folder_without_a_siglip_model_is_named(tmp_path, config):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match=f"{tmp_path.name}' cannot be loaded"):
        Encoder(tmp_path)

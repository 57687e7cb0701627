"""Why a query finds nothing. These tests need no ROS."""

import pytest

from ipca_ros import InputError, ObjectMap, Tracker
from ipca_ros.live.queries import Question, find, why_none


@pytest.fixture(scope="module")
def objects(segmenter, room):
    tracker = Tracker(segmenter)
    tracker(room.cloud)
    return tracker.objects


def test_an_empty_answer_has_its_reason(objects, segmenter):
    config, best = segmenter.model.config, objects.query()[0]
    absent = next(c for c in config.classes if c not in config.stuff and not objects.query(c))
    reasons = {
        Question(id=999): "no object has had the id 999",
        Question(label="wall"): "wall labels points of the cloud, but forms no objects",
        Question(label=absent): f"the map has no {absent}",
        Question(label=absent, id=best.id): f"has the class {best.label}, not {absent}",
        Question(near=(50, 0, 0), within=3): "lies within 3 m",
        Question(min_score=1): "scores min_score, which is 1",
    }
    for question, reason in reasons.items():
        assert not find(objects, question)
        assert reason in why_none(objects, question)
    assert "no map has shown" in why_none(ObjectMap(), Question())
    with pytest.raises(InputError, match="there is no class 'chiar'"):
        why_none(objects, Question(label="chiar"))


def test_an_id_that_has_gone_is_told_from_one_that_never_was(objects):
    emptied = objects.copy()
    emptied.replace_with(ObjectMap())
    assert "no longer in the map" in why_none(emptied, Question(id=1))

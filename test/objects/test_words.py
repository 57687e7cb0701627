import pytest

from ipca_ros.basics.classes import CLASSES, RIO27
from ipca_ros.objects.places.kinds import KINDS
from ipca_ros.objects.words import Phrase, nearest, resolve, split


@pytest.mark.parametrize(
    ("word", "label"),
    [
        ("Chair", "chair"), (" the  CHAIRS ", "chair"), ("couches", "sofa"), ("boxes", "box"),
        ("fridge", "refrigerator"), ("TVs", "screen"), ("trash_cans", "bin"), ("people", "person"),
        ("shelves", "shelf"), ("book shelves", "bookshelf"), ("stair", "stairs"),
        ("Shower-Curtain", "shower curtain"),
    ],
)  # fmt: skip
def test_case_plurals_and_synonyms_mean_the_class(word, label):
    assert resolve(word, CLASSES).labels == (label,)


def test_every_class_and_kind_of_room_means_itself():
    assert all(name in resolve(name, CLASSES).labels for name in CLASSES)
    assert all(resolve(kind, CLASSES).room == kind for kind in KINDS)


def test_a_word_may_mean_several_classes():
    assert set(resolve("otherfurniture", CLASSES).labels) > {"bin", "radiator"}
    assert set(resolve("seats", CLASSES).labels) == {"chair", "sofa", "stool", "bench"}


def test_words_follow_the_classes_of_the_model():
    assert resolve("refrigerator", RIO27).labels == ("fridge",)
    assert not resolve("trash can", RIO27)
    own = (*CLASSES, "Battery_Pack", "printer")
    assert resolve("battery packs", own).labels == ("Battery_Pack",)
    assert resolve("printers", own).labels == ("printer",)


def test_names_are_text_and_never_patterns():
    names = ["Charger", "", ".*", "Café <b>", "bus", "bu"]
    assert resolve("the chargers", CLASSES, names).names == ("Charger",)
    assert resolve("CAFE\u0301 <B>", CLASSES, names).names == ("Café <b>",)
    assert resolve(".*", CLASSES, names).names == (".*",)
    assert resolve("bus", CLASSES, names).names == ("bus",)
    assert not any(resolve(word, CLASSES, names) for word in ("", " ", "s", "(", "zebra"))


def test_a_word_may_be_a_room():
    assert resolve("the Lounge", CLASSES).room == "living room"
    toilet = resolve("toilet", CLASSES)
    assert (toilet.labels, toilet.room) == (("toilet",), "bathroom")


@pytest.mark.parametrize(
    ("word", "first"),
    [("frige", "fridge"), ("chiar", "chair"), ("kitchn", "kitchen"), ("red sofas", "sofa"),
     ("chargr", "Charger")],
)  # fmt: skip
def test_an_unknown_word_gets_known_ones(word, first):
    found = nearest(word, CLASSES, ["Charger"])
    assert found[0] == first and all(resolve(each, CLASSES, ["Charger"]) for each in found)


def test_nothing_is_suggested_that_the_model_lacks():
    assert "fridge" not in nearest("frige", ("wall", "chair"))
    assert nearest("qqq", CLASSES) == []


@pytest.mark.parametrize(
    ("phrase", "parts"),
    [
        ("the sofa in the living room", Phrase("sofa", "living room")),
        ("box on the table", Phrase("box", on="table")),
        ("Where is the bag on top of a desk in room 3?", Phrase("bag", "room 3", "desk")),
        ("sink in the toilet", Phrase("sink", "toilet")),
        ("box in the shelf", Phrase("box", on="shelf")),
        ("jack in the box in the kitchen", Phrase("jack in the box", "kitchen")),
        ("zebra in the attic", Phrase("zebra", "attic")),
        ("bag on a box on a table", Phrase("bag on a box on a table")),
        ("The Dock", Phrase("The Dock")),
        ("", Phrase()),
    ],
)
def test_a_phrase_is_split_at_in_and_on(phrase, parts):
    assert split(phrase, CLASSES, ["Jack in the box", "the dock"]) == parts

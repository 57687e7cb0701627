import json

from ipca_ros import ObjectMap
from ipca_ros.io.rooms import read_room


def test_a_map_and_its_saved_objects_give_the_same_answer(ipca):
    assert ipca("segment map.ply -o out --save")[0] == 0
    answers = [ipca(f"query {source} the Couch --json") for source in ("map.ply", "out/map.npz")]
    assert answers[0][:2] == answers[1][:2]
    found = json.loads(answers[0][1])
    assert {each["label"] for each in found} == {"sofa"} and any(each["goal"] for each in found)


def test_nothing_found_and_unknown_words_are_explained(ipca):
    ipca("segment map.ply -o out --save")
    status, _, errors = ipca("query out/map.npz bathtub")
    assert status == 1 and "the map has no bathtub" in errors
    status, _, errors = ipca("query out/map.npz soffa")
    assert status == 1 and "the nearest are: sofa" in errors and "--language-model" in errors


def test_corrections_become_training_data_and_names_stay_text(ipca, tmp_path):
    ipca("segment map.ply -o out --save")
    objects = ObjectMap.load("out/map.npz")
    objects.edit(1, label="dock", name="[red]x[/red]")
    objects.save("mine.npz")
    assert "[red]x[/red]" in ipca("query mine.npz dock")[1].replace("\n", "").replace(" ", "")
    assert ipca("segment map.ply --objects mine.npz -o rooms")[0] == 0
    room = read_room(tmp_path / "rooms/map.ply")
    assert {room.classes[each] for each in room.label[room.instance == 1]} == {"dock"}
    document = json.loads((tmp_path / "rooms/map.json").read_text())
    assert document["objects"][0]["name"] == "[red]x[/red]" and document["rooms"]

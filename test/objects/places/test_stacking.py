from dataclasses import replace

from ipca_ros.objects.places import supports


def test_things_stand_on_what_is_right_under_them(any_house):
    add = any_house.add
    top, top_points = add("table", (0, 0, 0.7), (2, 1, 0.75))
    table = replace(top, center=tuple(any_house.placed((1, 0.5, 0.375))), size=(2, 1, 0.75))
    seat, seat_points = add("sofa", (4, 0, 0), (6, 1, 0.45))
    sofa = replace(seat, center=tuple(any_house.placed((5, 0.5, 0.45))), size=(2, 1, 0.9))
    box = add("box", (0.2, 0.2, 0.75), (0.6, 0.6, 1.1))
    expected = [
        ((table, top_points), 0),
        ((sofa, seat_points), 0),
        (box, table.id),
        (add("bag", (0.3, 0.3, 1.1), (0.5, 0.5, 1.3)), box[0].id),
        (add("screen", (1, 0.4, 0.9), (1.6, 0.45, 1.3)), table.id),  # Its foot was not seen.
        (add("pillow", (4.2, 0.2, 0.45), (4.6, 0.5, 0.7)), sofa.id),
        (add("bin", (1, 0.2, 0.15), (1.3, 0.5, 0.4)), 0),  # under the table
        (add("chair", (1.4, 0.5, 0.7), (1.8, 0.9, 0.9)), 0),  # Only its back was seen.
        (add("lamp", (1.5, 0.1, 1.8), (1.8, 0.4, 2)), 0),
        (add("box", (2.1, 0, 0.75), (2.4, 0.3, 1)), 0),
    ]
    things, on = zip(*expected, strict=True)
    objects, points = zip(*things, strict=True)
    assert supports(objects, points) == list(on)
    assert supports([], []) == []


def test_a_named_support_wins_over_a_nameless_one(house):
    desk = house.add("desk", (0, 0, 0), (2, 1, 0.7))
    heap = house.add("object", (0.2, 0.2, 0.7), (1, 0.8, 0.85))
    screen = house.add("screen", (0.3, 0.4, 0.85), (0.9, 0.5, 1.3))
    assert supports(*zip(desk, heap, screen, strict=True)) == [0, 1, 1]
    assert supports(*zip(heap, screen, strict=True)) == [0, 2]

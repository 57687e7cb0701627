"""Furniture as it stands together: chairs pushed under a table, things left on a desk."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ipca_ros.synth import materials
from ipca_ros.synth.furniture import (
    beds,
    clutter,
    oddities,
    people,
    plants,
    seating,
    storage,
    tables,
)
from ipca_ros.synth.item import Group, Item, shifted
from ipca_ros.synth.library import Library
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import about, box, divide


@dataclass(frozen=True)
class Arranger:
    rand: Random
    library: Library
    mess: float  # loose things on a square metre of table

    def either(self, kind: str, label: str, share: float, family: Callable[[Random], Item]) -> Item:
        """From the library for a `share` of the calls, otherwise from a parametric family."""
        return self.library.draw(self.rand, kind, label, share) or family(self.rand)

    def chair(self, swivel: float) -> Item:
        if self.rand.chance(swivel):
            return seating.chair(self.rand, swivel=True)
        return self.either("chair", "chair", 0.45, lambda rand: seating.chair(rand, swivel=False))

    def armchair(self) -> Item:
        return self.either("armchair", "chair", 0.25, seating.armchair)

    def small_thing(self) -> Item:
        """What is left on tables."""
        rand = self.rand
        kind, label, family = rand.weighted({
            ("small appliance", "appliance", clutter.appliance): 0.07,
            ("small plant", "plant", lambda rand: plants.pot_plant(rand, rand(0.25, 0.6))): 0.05,
            ("small lamp", "lamp", lambda rand: clutter.lamp(rand, rand(0.35, 0.7))): 0.04,
            ("bag", "bag", clutter.backpack): 0.03,
            ("small", "object", lambda rand: clutter.oddment(rand, rand(0.1, 0.42))): 0.8,
        })  # fmt: skip
        return clutter.small_is_clutter(self.either(kind, label, 0.45, family))

    def unknown_thing(self) -> Item:
        family = self.rand.pick(
            oddities.machine, oddities.tripod, lambda rand: oddities.sculpture(rand, rand(0.4, 1.6))
        )
        return self.either(self.rand.pick("large", "large", "huge"), "object", 0.55, family)

    def large_thing(self) -> Group:
        """What is left on floors."""
        rand = self.rand
        if rand.chance(0.22):
            return clutter.stack(rand)
        if rand.chance(0.25):
            return [self.unknown_thing()]
        kind, label, family = rand.weighted({
            ("clothes", "clothes", clutter.hanging_clothes): 0.06,
            ("plant", "plant", lambda rand: plants.pot_plant(rand, rand(0.6, 1.9))): 0.15,
            ("lamp", "lamp", lambda rand: clutter.lamp(rand, rand(1.3, 1.8))): 0.08,
            ("bag", "bag", clutter.backpack): 0.2,
            ("box", "box", lambda rand: clutter.oddment(rand, rand(0.3, 0.7))): 0.25,
        })  # fmt: skip
        return [self.either(kind, label, 0.3, family)]

    def bin(self) -> Item:
        return self.either("bin", "bin", 0.15, storage.bin_)

    def person(self) -> Item:
        return self.either("person", "person", 0.5, people.person)

    def own_thing(self) -> Group:
        """One of the user's models. Its front is unknown, so any side may face the room."""
        rand = self.rand
        label = rand.pick(*self.library.own)
        shape = rand.pick(*self.library.own[label]) * (
            rand(0.92, 1.08),
            rand(0.92, 1.08),
            rand(0.95, 1.05),
        )
        item = Item.of(label, (materials.anything(rand), [shape])).moved(
            yaw=rand.count(0, 3) * np.pi / 2
        )
        return self.strewn(item.moved(y=-item.bounds[0, 1]), 0.3)

    def strewn(self, item: Item, share: float = 1) -> Group:
        """The item, and things left on its level surfaces."""
        a, b, c = item.triangles.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        level = np.abs(normals[:, 2]) > 0.95 * np.linalg.norm(normals, axis=1)
        areas = np.abs(normals[:, 2]) / 2 * (level & (a[:, 2] > min(0.7, 0.45 * item.bounds[1, 2])))
        if not areas.any():
            return [item]
        count = min(20, self.rand.rng.poisson(self.mess * share * item.size[0] * item.size[1]))
        group = [item]
        for face in self.rand.rng.choice(len(areas), count, p=areas / areas.sum()):
            spot = self.rand.rng.dirichlet([1, 1, 1]) @ item.triangles[face]
            spot[:2] += 0.2 * (item.bounds.mean(0) - spot)[:2]
            group.append(
                self.small_thing().centred().moved(spot[0], spot[1], spot[2], self.rand(0, 6.3))
            )
        return group

    def _seat_at(self, chair: Item, x: float, y: float, yaw: float, tidy: float) -> Group:
        """A chair that faces along `yaw` at a point of a table's edge, and perhaps its sitter."""
        rand = self.rand
        back = rand.pick(rand(-0.1, 0.12), rand(0.05, 0.25 + 0.4 * (1 - tidy)))
        group = [chair.centred()]
        if chair.label == "chair" and rand.chance(0.05):
            group.append(people.person(rand, seat=0.47).moved(y=-0.05))
            back = max(back, 0.2)
        turn = rand.spread(0.08 + 0.7 * (1 - tidy))
        return shifted(shifted(group, rand.spread(0.04), -back, yaw=turn), x, y, yaw=yaw)

    def dining(
        self, table: Item | None = None, swivel: float = 0.2, far_side: bool = True
    ) -> Group:
        rand = self.rand
        table = table or self.either("table", "table", 0.25, tables.dining_table)
        (left, near, _), (right, far, top) = table.bounds
        chair = (
            self.chair(swivel) if top < 0.88 else self.either("stool", "stool", 0.4, seating.stool)
        )
        places = [sum(span) / 2 for span in divide((left, right), chair.size[0] + rand(0.1, 0.4))]
        seats = [(x, far, np.pi) for x in places]
        if far_side:
            seats += [(x, near, 0) for x in places]
        if rand.chance(0.6):
            seats += [(left, (near + far) / 2, -np.pi / 2), (right, (near + far) / 2, np.pi / 2)]
        taken, tidy = rand(0.5, 1.2), rand(0, 1) ** 0.4
        chairs = [
            item
            for x, y, yaw in seats
            if rand.chance(taken)
            for item in self._seat_at(chair, x, y, yaw, tidy)
        ]
        return self.strewn(table, 0.4) + chairs

    def wall_table(self) -> Group:
        rand = self.rand
        if rand.chance(0.3):
            return self.strewn(tables.side_table(rand))
        table = tables.table(rand, rand(0.9, 2), rand(0.4, 0.85), rand(0.7, 0.8))
        return self.strewn(table) if rand.chance(0.6) else self.dining(table, far_side=False)

    def workplaces(self) -> Group:
        """Like desks side by side."""
        desk = tables.desk(self.rand)
        pitch = desk.size[0] + self.rand(0, 0.1)
        return [
            item.moved(i * pitch)
            for i in range(self.rand.count(2, 3))
            for item in self.workplace(desk)
        ]

    def workplace(self, desk: Item | None = None) -> Group:
        rand = self.rand
        desk = desk or self.either("desk", "desk", 0.15, tables.desk)
        group, half = self.strewn(desk, 1.3), desk.size[0] / 2
        for x in rand.pick((), (0.0,), (rand(-0.5, 0.5) * half,), (-0.28, 0.28)):
            group.append(
                clutter.screen(rand, rand(0.4, 0.62)).moved(
                    x, rand(0.12, 0.28), 0.75, rand.spread(0.25)
                )
            )
        if rand.chance(0.85):
            edge = min(desk.size[1], 0.8)
            group.extend(
                self._seat_at(self.chair(0.7), rand(-0.3, 0.3) * half, edge, np.pi, rand(0, 1))
            )
        if rand.chance(0.35):
            under = rand.pick(storage.bin_, storage.bin_, clutter.backpack)(rand)
            if under.size[2] < 0.65:
                group.append(under.centred().moved(rand.pick(-1, 1) * (half - 0.25), 0.35))
        return group

    def _flanked(self, group: Group, side_piece: Item, probability: float) -> Group:
        """With a small piece on either side, perhaps under a lamp."""
        rand, half = self.rand, group[0].size[0] / 2
        for side in (-1, 1):
            if rand.chance(probability):
                beside = self.strewn(side_piece, 1.5)
                if rand.chance(0.4):
                    beside.append(
                        clutter.lamp(rand, rand(0.4, 0.7)).moved(0, 0.2, side_piece.size[2])
                    )
                group = group + shifted(
                    beside, side * (half + side_piece.size[0] / 2 + rand(0.02, 0.2))
                )
        return group

    def lounge(self) -> Group:
        rand = self.rand
        sofa = self.either("sofa", "sofa", 0.35, seating.sofa)
        group = self.strewn(sofa, 0.15)
        for _ in range(rand.pick(0, 0, 1, 2, 3)):
            x = rand(-1, 1) * (sofa.size[0] / 2 - 0.35)
            group.append(clutter.cushion(rand).moved(x, rand(0.35, 0.5), 0.42, rand.spread(0.4)))
        if rand.chance(0.65):
            low = self.either("low table", "table", 0.2, tables.coffee_table)
            front = self.strewn(low, 0.7) if rand.chance(0.85) else [seating.ottoman(rand)]
            group += shifted(
                front, rand.spread(0.1), sofa.size[1] + rand(0.15, 0.5), yaw=rand.spread(0.05)
            )
        return self._flanked(group, tables.side_table(rand), 0.25)

    def row(self, seat: Item, most: int) -> Group:
        """Seats side by side."""
        rand = self.rand
        count, pitch = rand.count(1, most), seat.size[0] + rand.pick(rand(0, 0.08), rand(0.05, 0.4))
        return [
            seat.moved((i - (count - 1) / 2) * pitch, rand(0, 0.06), yaw=rand.spread(0.07))
            for i in range(count)
        ]

    def armchairs(self) -> Group:
        rand, seat = self.rand, self.armchair()
        if rand.chance(0.5):
            group = self.row(seat, 3)
            return self._flanked(group, tables.side_table(rand), 0.4) if len(group) == 1 else group
        table = rand.pick(tables.coffee_table, tables.side_table)(rand).centred()
        reach = table.size[:2].max() / 2 + seat.size[1] + rand(0.1, 0.4)
        turns = rand.rng.permutation(4)[: rand.count(1, 4)] * np.pi / 2
        around = [seat.moved(0, -reach).moved(yaw=turn + rand.spread(0.12)) for turn in turns]
        return around + self.strewn(table, 0.5)

    def sleeping(self) -> Group:
        rand = self.rand
        model = self.library.draw(rand, "bed", "bed", 0.2)
        bed, *pillows = [model] if model else beds.bed(rand)
        group = self.strewn(bed, 0.15) + pillows
        if bed.size[0] < 1.3 and rand.chance(0.6):
            return shifted(group, yaw=rand.pick(-1, 1) * np.pi / 2)
        return self._flanked(
            group, self.either("nightstand", "nightstand", 0.2, storage.nightstand), 0.6
        )

    def cabinet(self) -> Group:
        cabinet = self.either(
            "cabinet", "cabinet", 0.15, self.rand.pick(*[storage.cabinet] * 7, storage.dresser)
        )
        group = self.strewn(cabinet, 1.3)
        width, depth, height = cabinet.size
        if height < 1.1 and width > 0.9 and self.rand.chance(0.3):
            group.append(
                clutter.screen(self.rand, self.rand(0.7, min(width, 1.4))).moved(
                    0, depth / 2, height
                )
            )
        return group

    def bookshelf(self) -> Group:
        return self.strewn(
            self.either("bookshelf", "bookshelf", 0.15, lambda rand: storage.shelves(rand, True))
        )

    def other_furniture(self) -> Group:
        kind, family = self.rand.pick(
            ("radiator", storage.radiator),
            ("bench", seating.bench),
            ("otherfurniture", seating.ottoman),
            ("otherfurniture", storage.washer),
        )
        return self.strewn(self.either(kind, kind, 0.35, family), 0.3)

    def desk_island(self, longest: float) -> Group:
        """A row of like desks, often two rows face to face, with or without cubicle walls."""
        rand = self.rand
        desk = tables.desk(rand, plain=True)
        width, depth, _ = desk.size
        pitch, count = width + rand.pick(0.005, 0.06), max(1, min(5, int(longest / width)))
        places = (np.arange(count) - (count - 1) / 2) * pitch
        sides = (0, np.pi)[: rand.pick(1, 2, 2)]
        group = [
            item.moved(x, 0.025).moved(yaw=side)
            for side in sides
            for x in places
            for item in self.workplace(desk)
        ]
        if rand.chance(0.6):
            z = rand.pick(0.02, 0.02, 0.72), rand(1.05, 1.6)
            panels = [box(about(count * pitch), about(0.04), z)]
            if pitch > width + 0.05:
                y = -depth if len(sides) == 2 else 0, depth
                panels += [
                    box(about(0.04, x), y, z)
                    for x in (*(places - pitch / 2), -places[0] + pitch / 2)
                ]
            group.append(Item.of("wall", (materials.fabric(rand), panels)))
        return group

"""Furniture as it stands together: chairs pushed under a table, things left on a desk."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ipca_ros.synth import materials
from ipca_ros.synth.dice import Dice
from ipca_ros.synth.furniture import beds, clutter, seating, storage, tables
from ipca_ros.synth.item import Group, Item, shifted
from ipca_ros.synth.library import Library
from ipca_ros.synth.shapes import divide


@dataclass(frozen=True)
class Arranger:
    d: Dice
    library: Library
    mess: float  # loose things on a square metre of table

    def either(self, kind: str, label: str, share: float, family: Callable[[Dice], Item]) -> Item:
        """From the library for a `share` of the calls, otherwise from a parametric family."""
        return self.library.draw(self.d, kind, label, share) or family(self.d)

    def chair(self, swivel: float) -> Item:
        if self.d.chance(swivel):
            return seating.chair(self.d, swivel=True)
        return self.either("chair", "chair", 0.45, lambda d: seating.chair(d, swivel=False))

    def armchair(self) -> Item:
        return self.either("armchair", "chair", 0.25, seating.armchair)

    def small_thing(self) -> Item:
        if self.d.chance(0.08):
            return clutter.appliance(self.d)
        return self.either("small", "clutter", 0.45, lambda d: clutter.oddment(d, d(0.1, 0.42)))

    def large_thing(self) -> Item:
        if self.d.chance(0.3):
            return self.d.pick(*[clutter.stack] * 4, clutter.hanging_clothes)(self.d)
        return self.either("large", "clutter", 0.4, lambda d: clutter.oddment(d, d(0.3, 0.7)))

    def own_thing(self) -> Group:
        """One of the user's models. Its front is unknown, so any side may face the room."""
        d = self.d
        label = d.pick(*self.library.own)
        shape = d.pick(*self.library.own[label]) * (d(0.92, 1.08), d(0.92, 1.08), d(0.95, 1.05))
        item = Item.of(label, (materials.anything(d), [shape])).moved(yaw=d.count(0, 3) * np.pi / 2)
        return self.strewn(item.moved(y=-item.bounds[0, 1]), 0.3)

    def strewn(self, item: Item, share: float = 1) -> Group:
        """The item, and things left on its level surfaces."""
        a, b, c = item.triangles.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        level = np.abs(normals[:, 2]) > 0.95 * np.linalg.norm(normals, axis=1)
        areas = np.abs(normals[:, 2]) / 2 * (level & (a[:, 2] > min(0.7, 0.45 * item.bounds[1, 2])))
        if not areas.any():
            return [item]
        count = min(20, self.d.rng.poisson(self.mess * share * item.size[0] * item.size[1]))
        group = [item]
        for face in self.d.rng.choice(len(areas), count, p=areas / areas.sum()):
            spot = self.d.rng.dirichlet([1, 1, 1]) @ item.triangles[face]
            spot[:2] += 0.2 * (item.bounds.mean(0) - spot)[:2]
            group.append(
                self.small_thing().centred().moved(spot[0], spot[1], spot[2], self.d(0, 6.3))
            )
        return group

    def _seat_at(self, chair: Item, x: float, y: float, yaw: float, tidy: float) -> Item:
        """A chair that faces along `yaw` at a point of a table's edge."""
        d = self.d
        back = d.pick(d(-0.1, 0.12), d(0.05, 0.25 + 0.4 * (1 - tidy)))
        turned = chair.centred().moved(d.spread(0.04), -back, yaw=d.spread(0.08 + 0.7 * (1 - tidy)))
        return turned.moved(x, y, yaw=yaw)

    def dining(
        self, table: Item | None = None, swivel: float = 0.2, far_side: bool = True
    ) -> Group:
        d = self.d
        table = table or self.either("table", "table", 0.25, tables.dining_table)
        (left, near, _), (right, far, top) = table.bounds
        chair = (
            self.chair(swivel)
            if top < 0.88
            else self.either("stool", "clutter", 0.4, seating.stool)
        )
        places = [sum(span) / 2 for span in divide((left, right), chair.size[0] + d(0.1, 0.4))]
        seats = [(x, far, np.pi) for x in places] + [(x, near, 0) for x in places] * far_side
        if d.chance(0.6):
            seats += [(left, (near + far) / 2, -np.pi / 2), (right, (near + far) / 2, np.pi / 2)]
        taken, tidy = d(0.5, 1.2), d(0, 1) ** 0.4
        chairs = [self._seat_at(chair, x, y, yaw, tidy) for x, y, yaw in seats if d.chance(taken)]
        return self.strewn(table, 0.4) + chairs

    def wall_table(self) -> Group:
        d = self.d
        if d.chance(0.3):
            return self.strewn(tables.side_table(d))
        table = tables.table(d, d(0.9, 2), d(0.4, 0.85), d(0.7, 0.8))
        return self.strewn(table) if d.chance(0.6) else self.dining(table, far_side=False)

    def workplaces(self) -> Group:
        """Like desks side by side."""
        desk = tables.desk(self.d)
        pitch = desk.size[0] + self.d(0, 0.1)
        return [
            item.moved(i * pitch)
            for i in range(self.d.count(2, 3))
            for item in self.workplace(desk)
        ]

    def workplace(self, desk: Item | None = None) -> Group:
        d = self.d
        desk = desk or self.either("desk", "desk", 0.15, tables.desk)
        group, half = self.strewn(desk, 1.3), desk.size[0] / 2
        for x in d.pick((), (0.0,), (d(-0.5, 0.5) * half,), (-0.28, 0.28)):
            group.append(
                clutter.screen(d, d(0.4, 0.62)).moved(x, d(0.12, 0.28), 0.75, d.spread(0.25))
            )
        if d.chance(0.85):
            edge = min(desk.size[1], 0.8)
            group.append(self._seat_at(self.chair(0.7), d(-0.3, 0.3) * half, edge, np.pi, d(0, 1)))
        if d.chance(0.35):
            under = storage.bin_(d) if d.chance(0.5) else clutter.oddment(d, 0.45)
            if under.size[2] < 0.65:
                group.append(under.centred().moved(d.pick(-1, 1) * (half - 0.25), 0.35))
        return group

    def _flanked(self, group: Group, side_piece: Item, probability: float) -> Group:
        """With a small piece on either side, perhaps under a lamp."""
        d, half = self.d, group[0].size[0] / 2
        for side in (-1, 1):
            if d.chance(probability):
                beside = self.strewn(side_piece, 1.5)
                if d.chance(0.4):
                    beside.append(clutter.lamp(d, d(0.4, 0.7)).moved(0, 0.2, side_piece.size[2]))
                group = group + shifted(
                    beside, side * (half + side_piece.size[0] / 2 + d(0.02, 0.2))
                )
        return group

    def lounge(self) -> Group:
        d = self.d
        sofa = self.either("sofa", "sofa", 0.35, seating.sofa)
        group = self.strewn(sofa, 0.15)
        for _ in range(d.pick(0, 0, 1, 2, 3)):
            x = d(-1, 1) * (sofa.size[0] / 2 - 0.35)
            group.append(clutter.cushion(d).moved(x, d(0.35, 0.5), 0.42, d.spread(0.4)))
        if d.chance(0.65):
            low = self.either("low table", "table", 0.2, tables.coffee_table)
            front = self.strewn(low, 0.7) if d.chance(0.85) else [seating.ottoman(d)]
            group += shifted(front, d.spread(0.1), sofa.size[1] + d(0.15, 0.5), yaw=d.spread(0.05))
        return self._flanked(group, tables.side_table(d), 0.25)

    def row(self, seat: Item, most: int) -> Group:
        """Seats side by side."""
        d = self.d
        count, pitch = d.count(1, most), seat.size[0] + d.pick(d(0, 0.08), d(0.05, 0.4))
        return [
            seat.moved((i - (count - 1) / 2) * pitch, d(0, 0.06), yaw=d.spread(0.07))
            for i in range(count)
        ]

    def armchairs(self) -> Group:
        d, seat = self.d, self.armchair()
        if d.chance(0.5):
            group = self.row(seat, 3)
            return self._flanked(group, tables.side_table(d), 0.4) if len(group) == 1 else group
        table = d.pick(tables.coffee_table, tables.side_table)(d).centred()
        reach = table.size[:2].max() / 2 + seat.size[1] + d(0.1, 0.4)
        turns = d.rng.permutation(4)[: d.count(1, 4)] * np.pi / 2
        around = [seat.moved(0, -reach).moved(yaw=turn + d.spread(0.12)) for turn in turns]
        return around + self.strewn(table, 0.5)

    def sleeping(self) -> Group:
        d = self.d
        model = self.library.draw(d, "bed", "bed", 0.2)
        bed, *pillows = [model] if model else beds.bed(d)
        group = self.strewn(bed, 0.15) + pillows
        if bed.size[0] < 1.3 and d.chance(0.6):
            return shifted(group, yaw=d.pick(-1, 1) * np.pi / 2)
        return self._flanked(
            group, self.either("nightstand", "clutter", 0.2, storage.nightstand), 0.6
        )

    def cabinet(self) -> Group:
        cabinet = self.either(
            "cabinet", "cabinet", 0.15, self.d.pick(*[storage.cabinet] * 7, storage.dresser)
        )
        group = self.strewn(cabinet, 1.3)
        width, depth, height = cabinet.size
        if height < 1.1 and width > 0.9 and self.d.chance(0.3):
            group.append(
                clutter.screen(self.d, self.d(0.7, min(width, 1.4))).moved(0, depth / 2, height)
            )
        return group

    def bookshelf(self) -> Group:
        return self.strewn(
            self.either("bookshelf", "bookshelf", 0.15, lambda d: storage.shelves(d, True))
        )

    def other_furniture(self) -> Group:
        family = self.d.pick(storage.radiator, storage.radiator, seating.ottoman, storage.washer)
        return self.strewn(self.either("otherfurniture", "otherfurniture", 0.4, family), 0.3)

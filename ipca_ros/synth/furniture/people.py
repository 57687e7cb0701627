"""People who stand or sit still for long enough to be mapped."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Shape, about, drum, lean, pad


def _limb(start: np.ndarray, end: np.ndarray, width: float) -> Shape:
    along = end - start
    across = np.linalg.svd(along[None])[2][1:]
    return drum(about(width), about(width), (0, 1)) @ np.vstack([across, along]) + start


def person(rand: Random, seat: float = 0) -> Item:
    """Facing +y with the hips at y = 0; sitting if the height of a `seat` is given, in metres."""
    scale, girth = rand(0.88, 1.1), rand(0.9, 1.3)
    hip = seat + 0.08 if seat else 0.9 * scale
    neck, slope = hip + 0.56 * scale, rand(-0.4, 0.15) if seat else rand(-0.12, 0.05)
    trunk = [
        lean(pad(about(0.38 * girth), about(0.24 * girth), (hip - 0.1, neck), 0.6), slope, hip)
    ]
    head = lean(pad(about(0.17), about(0.21), (neck, neck + 0.26), 0.9), slope, hip)
    legs, stride = [], rand.pick(0, rand(-0.25, 0.25))
    for side in (-1, 1):
        x = side * rand(0.09, 0.15)
        knee = np.array([x, 0.42, hip] if seat else [x, side * stride / 2, hip / 2])
        foot = np.array([x, rand(0.3, 0.6) if seat else side * stride, 0.03])
        legs += [
            _limb(np.array([side * 0.09, 0, hip]), knee, 0.16 * girth),
            _limb(knee, foot, 0.12),
        ]
        legs.append(pad(about(0.1, x), about(0.26, foot[1] + 0.06), (0, 0.09)))
        shoulder = np.array([side * 0.21 * girth, -slope * (neck - hip), neck - 0.06])
        elbow = shoulder + np.array([side * rand(0, 0.1), rand(-0.06, 0.15), -0.28])
        bend = rand(0.8, 1.9) if seat else rand.pick(0.15, rand(0, 2))
        hand = elbow + 0.33 * np.array([-side * rand(0, 0.4), np.sin(bend), -np.cos(bend)])
        trunk += [_limb(shoulder, elbow, 0.11), _limb(elbow, hand, 0.08)]
    return Item.of(
        "person", (m.fabric(rand), trunk), (m.fabric(rand), legs), (m.wood(rand), [head])
    )

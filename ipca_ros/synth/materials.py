"""What surfaces look like, and how well a depth sensor sees them."""

from colorsys import hsv_to_rgb
from typing import NamedTuple

from ipca_ros.synth.dice import Dice


class Material(NamedTuple):
    red: float  # 0 to 1
    green: float
    blue: float
    pattern: float  # strength of the colour's variation over the surface
    loss: float  # share of the surface that returns no depth


def _hsv(hue: float, saturation: float, value: float, pattern: float, loss: float = 0) -> Material:
    return Material(*hsv_to_rgb(hue % 1, saturation, value), pattern, loss)


def white(d: Dice) -> Material:
    return _hsv(d(0.05, 0.2), d(0, 0.15), d(0.75, 0.95), d(0, 0.02))


def wood(d: Dice) -> Material:
    return _hsv(d(0.03, 0.11), d(0.3, 0.75), d(0.2, 0.8), d(0.01, 0.08))


def dark(d: Dice) -> Material:
    return _hsv(d(0, 1), d(0, 0.3), d(0.05, 0.25), d(0, 0.1), d.pick(0, 0, d(0, 0.35)))


def grey(d: Dice) -> Material:
    return _hsv(d(0, 1), d(0, 0.12), d(0.3, 0.75), d(0, 0.05))


def metal(d: Dice) -> Material:
    return grey(d)._replace(loss=d(0, 0.8))


def glass(d: Dice) -> Material:
    return _hsv(d(0.5, 0.65), d(0, 0.2), d(0.1, 1), d(0.05, 0.3), d.pick(1, 1, d(0.2, 0.9)))


def dyed(d: Dice) -> Material:
    return _hsv(d(0, 1), d(0.1, 0.7), d(0.15, 0.8), d.pick(d(0, 0.05), d(0, 0.3)))


def printed(d: Dice) -> Material:
    return _hsv(d(0, 1), d(0, 0.6), d(0.3, 0.85), d(0.15, 0.6))


def paint(d: Dice) -> Material:
    tinted = _hsv(d.pick(d(0.05, 0.16), d(0, 1)), d(0.05, 0.4), d(0.5, 0.9), d(0, 0.04))
    return d.pick(white(d), white(d), tinted, tinted, hard(d))


def fabric(d: Dice) -> Material:
    return d.pick(dyed, dyed, dyed, dark, dark, grey, wood, white)(d)


def hard(d: Dice) -> Material:
    return d.pick(wood, wood, wood, wood, white, white, grey, dark, dyed)(d)


def anything(d: Dice) -> Material:
    return d.pick(dyed, dyed, printed, dark, white, grey, wood)(d)

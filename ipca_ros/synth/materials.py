"""What surfaces look like, and how well a depth sensor sees them."""

from colorsys import hsv_to_rgb
from typing import NamedTuple

from ipca_ros.synth.randomness import Random


class Material(NamedTuple):
    red: float  # 0 to 1
    green: float
    blue: float
    pattern: float  # strength of the colour's variation over the surface
    loss: float  # share of the surface that returns no depth
    clear: float = 0  # share of the rays that pass through it
    shine: float = 0  # share of the rays that it mirrors


# Columns of an array of materials.
PATTERN, LOSS, CLEAR, SHINE = map(Material._fields.index, ("pattern", "loss", "clear", "shine"))


def _hsv(hue: float, saturation: float, value: float, pattern: float, loss: float = 0) -> Material:
    return Material(*hsv_to_rgb(hue % 1, saturation, value), pattern, loss)


def white(rand: Random) -> Material:
    return _hsv(rand(0.05, 0.2), rand(0, 0.15), rand(0.75, 0.95), rand(0, 0.02))


def wood(rand: Random) -> Material:
    return _hsv(rand(0.03, 0.11), rand(0.3, 0.75), rand(0.2, 0.8), rand(0.01, 0.08))


def dark(rand: Random) -> Material:
    return _hsv(
        rand(0, 1), rand(0, 0.3), rand(0.05, 0.25), rand(0, 0.1), rand.pick(0, 0, rand(0, 0.35))
    )


def grey(rand: Random) -> Material:
    return _hsv(rand(0, 1), rand(0, 0.12), rand(0.3, 0.75), rand(0, 0.05))


def metal(rand: Random) -> Material:
    return grey(rand)._replace(loss=rand(0, 0.8))


def glass(rand: Random) -> Material:
    loss = rand.pick(1, 1, rand(0.2, 0.9))
    pane = _hsv(rand(0.5, 0.65), rand(0, 0.2), rand(0.1, 1), rand(0.05, 0.3), loss)
    return pane._replace(clear=rand(0.7, 0.85), shine=rand.pick(0, rand(0, 0.15)))


def leaves(rand: Random) -> Material:
    return _hsv(rand(0.18, 0.4), rand(0.3, 0.8), rand(0.15, 0.55), rand(0.1, 0.3))


def cardboard(rand: Random) -> Material:
    return _hsv(rand(0.07, 0.11), rand(0.3, 0.55), rand(0.5, 0.8), rand(0.02, 0.12))


def dyed(rand: Random) -> Material:
    return _hsv(rand(0, 1), rand(0.1, 0.7), rand(0.15, 0.8), rand.pick(rand(0, 0.05), rand(0, 0.3)))


def printed(rand: Random) -> Material:
    return _hsv(rand(0, 1), rand(0, 0.6), rand(0.3, 0.85), rand(0.15, 0.6))


def paint(rand: Random) -> Material:
    tinted = _hsv(
        rand.pick(rand(0.05, 0.16), rand(0, 1)), rand(0.05, 0.4), rand(0.5, 0.9), rand(0, 0.04)
    )
    return rand.pick(white(rand), white(rand), tinted, tinted, hard(rand))


def fabric(rand: Random) -> Material:
    return rand.pick(dyed, dyed, dyed, dark, dark, grey, wood, white)(rand)


def hard(rand: Random) -> Material:
    return rand.pick(wood, wood, wood, wood, white, white, grey, dark, dyed)(rand)


def anything(rand: Random) -> Material:
    return rand.pick(dyed, dyed, printed, dark, white, grey, wood)(rand)

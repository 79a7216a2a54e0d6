"""The demo's sculptures. Each returns the spots that simulated observers are drawn to.

The spots are chosen by what the part is (an eye, a handle), never by a saliency model.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gazecast.analysis.simulator.clay import Clay, Point


class Spot(NamedTuple):
    place: Point
    looking: float
    """Its pull when observers only look."""
    grasping: float
    """Its pull when they are asked where they would pick the object up."""


def _eyes(clay: Clay, x: float, y: float, radius: float, pull: float = 3) -> list[Spot]:
    socket, centre = clay.front(x, y, 0.5 * radius), clay.front(x, y, -0.55 * radius)
    clay.ball(socket, (1.35 * radius, 1.2 * radius, radius), 2, pair=True, cut=True)
    clay.ball(centre, radius, 0.6, pair=True)
    clay.ball(clay.front(x, y, 0.1 * radius), 0.42 * radius, 0.6, pair=True, cut=True)
    return [Spot(clay.front(side * x, y, 0.3 * radius), pull, pull / 3) for side in (1, -1)]


def bust(clay: Clay) -> list[Spot]:
    clay.turned([(0, 31), (7, 31), (9, 21), (14, 17), (24, 20)])
    clay.ball((0, 35, -4), (52, 17, 23), 6)
    clay.limb([(0, 38, -5, 19), (0, 60, -5, 15.5), (0, 85, -2, 17)], 12)
    clay.ball((0, 122, -4), (32, 35, 38), 4)
    clay.ball((0, 101, 7), (27, 35, 27), 8)
    clay.ball((0, 73, 22), (10, 8, 9), 9)
    clay.ball((15, 99, 22), (9, 9, 8), 7, pair=True)
    clay.ball(clay.front(13, 114, 4), (10, 5.5, 7), 6, pair=True, cut=True)
    clay.ball(clay.front(13, 113.5, -3.2), (7, 5, 5.5), 1, pair=True)
    for arch in (5, -4.5):
        clay.limb(
            [
                clay.front(6, 113, -0.6, 1.3),
                clay.front(13, 113.5 + arch, 0.8, 1.5),
                clay.front(20.5, 113.5, -0.6, 1.2),
            ],
            0.8,
            pair=True,
        )
    clay.ball(clay.front(13, 113.8, 0.4), 1.9, 0.5, pair=True, cut=True)
    clay.limb(
        [clay.front(5, 121, -1, 2), clay.front(15, 125, -0.5, 2.2), clay.front(24, 120, -1, 1.4)],
        2,
        pair=True,
    )
    clay.limb([clay.front(0, 117, -2, 3), clay.front(0, 98.5, 5, 4.3)], 4)
    clay.ball((5.3, 96, 36), 3.6, 2, pair=True)
    lips = [[clay.front(x, y + rise * (10 - abs(x)) / 10, -0.8 + (10 - abs(x)) / 8, 1.2 + (10 - abs(x)) / 6.5)
             for x in (-10, -4, 4, 10)] for y, rise in ((85.5, 2.6), (85.5, -4.6))]  # fmt: skip
    for lip in lips:
        clay.limb(lip, 1)
    clay.ball((31, 108, -2), (3.5, 11, 7), 2, turn_deg=(0, -25, -8), pair=True)
    clay.ball((35, 108, 1), (3, 6.5, 3.6), 1.5, turn_deg=(0, -25, -8), pair=True, cut=True)
    for curl in range(150):  # A Fibonacci spiral over the scalp.
        height = 1 - (curl + 0.5) / 100
        across, ahead = (
            np.sqrt(1 - height**2) * np.sin(2.39996 * curl),
            np.sqrt(1 - height**2) * np.cos(2.39996 * curl),
        )
        if height > 0.12 + 0.55 * ahead:
            clay.ball((31 * across, 122 + 34 * height, -4 + 37 * ahead), 5.8, 1.2)
    eyes = [Spot(clay.front(side * 13, 113.5), 3, 1) for side in (1, -1)]
    return [*eyes, Spot(clay.front(0, 85), 2, 0.5), Spot(clay.front(0, 48), 0.1, 1.6)]


def _sitting_body(clay: Clay, height: float) -> None:
    clay.ball((0, 36, -8), (33, 40, 34))
    clay.ball((0, height - 22, 4), (23, 30, 23), 14)
    clay.ball((25, 22, -2), (15, 23, 26), 4, pair=True)
    clay.ball((27, 5, 22), (9, 7, 15), 3, pair=True)
    clay.limb([(12, height - 25, 16, 9), (11, 30, 25, 7), (10, 8, 28, 6.5)], 5, pair=True)
    clay.ball((10, 5, 32), (8, 6.5, 10), 3, pair=True)


def cat(clay: Clay) -> list[Spot]:
    _sitting_body(clay, 92)
    clay.ball((0, 112, 12), (29, 24, 24), 7)
    clay.limb([(17, 126, 9, 10), (24, 148, 9, 1.8)], 4, pair=True)
    clay.limb([(18, 130, 18, 5.5), (23.5, 145, 12, 1)], 2, pair=True, cut=True)
    clay.ball((5.5, 103, 33), (7, 5.5, 6), 2, pair=True)
    clay.ball(clay.front(0, 108.5, 0.5), (3.6, 2.5, 3), 1)
    clay.limb([(8, 9, -38, 6), (48, 6, -34, 6), (60, 22, -10, 5.5), (52, 58, -8, 5), (62, 76, -4, 5)])
    clay.ball((0, 84, 28), 5, 1)
    return [
        *_eyes(clay, 12, 116, 5.5),
        Spot(clay.front(0, 105), 1.5, 0.3),
        Spot((61, 74, 0), 1, 0.5),
        Spot(clay.front(0, 55), 0.1, 1.6),
    ]


def rabbit(clay: Clay) -> list[Spot]:
    _sitting_body(clay, 80)
    clay.ball((0, 95, 14), (23, 21, 23), 7)
    clay.ball((0, 89, 30), (13, 11, 12), 8)
    for centre, tilt in (((13, 135, 4), -11), ((-19, 132, 4), 24)):
        clay.ball(centre, (9.5, 30, 5.5), 4, turn_deg=(-8, 0, tilt))
        clay.ball((centre[0], centre[1] + 2, 9), (5.5, 22, 4.5), 2, turn_deg=(-8, 0, tilt), cut=True)
    clay.ball(clay.front(0, 92, -0.5), (3.8, 2.8, 3), 1)
    clay.ball((0, 20, -45), 12, 2)
    return [
        *_eyes(clay, 12, 102, 4.5),
        Spot(clay.front(0, 91), 1.5, 0.3),
        Spot((14, 145, 8), 1.5, 1),
        Spot(clay.front(0, 45), 0.1, 1.6),
    ]


def owl(clay: Clay) -> list[Spot]:
    clay.limb([(-58, 8, 4, 8), (0, 10, 6, 10), (58, 9, 2, 8)])
    clay.ball((0, 62, -2), (38, 48, 33), 2)
    clay.ball((0, 112, 2), (38, 29, 30), 12)
    clay.ball((35, 60, -5), (10, 36, 22), 1.5, turn_deg=(8, 0, 4), pair=True)
    clay.limb([(4, 124, 28, 4), (22, 134, 16, 6), (37, 149, 8, 1.6)], 3, pair=True)
    clay.ball(clay.front(16, 113, 7), (15, 15, 11), 3, pair=True, cut=True)
    clay.limb([clay.front(0, 113, -1, 4), clay.front(0, 107, 7, 3.6), clay.front(0, 97, 4, 1.2)], 2)
    for row in range(5):
        for x in np.arange(-18 + 4.5 * (row % 2), 19, 9):
            clay.ball(
                clay.front(x, 78 - 10 * row, -1.2), (4.4, 6.5, 2.8), 0.6, turn_deg=(-18 + 7 * row, 1.4 * x, 0)
            )
    for x in (9, 15, 21):
        clay.limb([(15, 24, 10, 3.5), (x, 21, 18, 3), (x, 9, 17, 2)], 1, pair=True)
    return [*_eyes(clay, 16, 113, 8), Spot((15, 17, 20), 0.7, 0.5), Spot((-50, 10, 12), 0.1, 1.6)]


def duck(clay: Clay) -> list[Spot]:
    clay.ball((8, 33, 0), (58, 37, 41))
    clay.limb([(42, 42, 0, 20), (66, 58, 0, 10), (72, 76, 0, 3)], 10)
    clay.ball((-24, 92, 2), 29, 12)
    for height, reach in ((87, 21), (80.5, 17)):
        clay.ball((-50, height, 12), (reach, 4.2, 15), 1.5, turn_deg=(0, 22, 85 - height))
    for side in (1, -1):
        for feather in range(3):
            clay.ball(
                (14 - 2 * feather, 48 - 9 * feather, side * 35),
                (33 - 4 * feather, 9, 8),
                1,
                turn_deg=(0, side * 6, 14),
            )
    eye = clay.front(-29, 102, -2)
    for centre in (eye, (-44, 103, -11)):
        clay.ball(centre, 5, 0.8)
    return [
        Spot(eye, 4, 1),
        Spot((-63, 86, 24), 2.5, 0.5),
        Spot((70, 72, 4), 1, 1),
        Spot(clay.front(12, 42), 0.3, 2),
    ]


def elephant(clay: Clay) -> list[Spot]:
    clay.ball((0, 66, -18), (37, 36, 48))
    for z in (8, -44):
        clay.limb([(21, 55, z, 15), (22, 25, z, 12), (23, 2, z, 14)], 7, pair=True)
    clay.ball((0, 96, 24), (27, 29, 25), 8)
    clay.ball((44, 94, 14), (26, 33, 4.5), 4, turn_deg=(0, 18, -12), pair=True)
    clay.ball((47, 93, 19), (17, 24, 4), 3, turn_deg=(0, 18, -12), pair=True, cut=True)
    spots = _eyes(clay, 14, 103, 3.8, 2.5)
    clay.limb([(0, 90, 40, 13), (0, 68, 58, 9.5), (3, 38, 56, 7), (16, 28, 68, 5.5), (24, 46, 74, 4.8)], 5)
    clay.limb([(14, 79, 38, 4.2), (20, 66, 52, 3.4), (23, 72, 68, 1.3)], 1, pair=True)
    clay.limb([(0, 78, -62, 3), (0, 66, -73, 2.2), (0, 40, -71, 3)])
    return [*spots, Spot((23, 44, 78), 4.5, 1), Spot((-52, 95, 15), 0.5, 2)]


def teapot(clay: Clay) -> list[Spot]:
    clay.turned([(0, 30), (4, 30), (14, 48), (44, 56), (72, 42), (80, 28)], flutes=12)
    clay.turned([(78, 30), (82, 31), (88, 22), (94, 6), (100, 4)])
    clay.ball((0, 105, 0), (9, 7, 9), 2)
    clay.limb([(-44, 30, 0, 13), (-68, 38, 0, 9), (-70, 68, 0, 6), (-83, 82, 0, 5.5)], 5)
    clay.ball((-87, 86, 0), 5.5, 1, cut=True)
    clay.limb([(40, 68, 0, 5), (72, 82, 0, 5), (90, 56, 0, 5), (72, 28, 0, 4.5), (46, 22, 0, 5)], 4)
    return [Spot((-81, 80, 5), 3, 0.5), Spot((0, 106, 9), 4, 1), Spot((81, 60, 5), 1, 5)]


def vase(clay: Clay) -> list[Spot]:
    clay.turned(
        [
            (0, 28),
            (6, 27),
            (11, 11),
            (24, 20),
            (60, 46),
            (92, 44),
            (108, 15),
            (132, 14),
            (146, 27),
            (150, 29),
        ],
        flutes=18,
    )
    clay.turned([(112, 7), (134, 10), (147, 22), (156, 29)], cut=True)
    clay.limb([(14, 130, 0, 4), (42, 142, 0, 4), (56, 118, 0, 4), (36, 94, 0, 4.5)], 3, pair=True)
    badge = clay.front(0, 76, -1)
    clay.ball(badge, (13, 13, 4.5), 1.5)
    for angle in np.radians(np.arange(0, 360, 45)):
        clay.ball((8 * np.cos(angle), 76 + 8 * np.sin(angle), badge[2] + 2.6), 3, 0.6)
    return [
        Spot(clay.front(0, 76), 4, 1),
        Spot(clay.front(0, 147), 2, 0.5),
        Spot((49, 125, 4), 1, 3),
        Spot((-49, 125, 4), 1, 3),
    ]


def knot(clay: Clay) -> list[Spot]:
    t = np.linspace(0, 2 * np.pi, 121)
    x, y = 21 * (np.sin(t) + 2 * np.sin(2 * t)), 62 - 21 * (np.cos(t) - 2 * np.cos(2 * t))
    clay.limb(np.column_stack([x, y, -19 * np.sin(3 * t), 10 + 1.5 * np.cos(3 * t)]))
    clay.ball((0, 0, 0), (66, 13, 34), 4)
    crossings = [(0, 30.5), (27, 78), (-27, 78)]
    return [Spot(clay.front(x, y), 2 if x else 3.5, 1) for x, y in crossings] + [
        Spot(clay.front(0, 125), 0.2, 3)
    ]


def pebble(clay: Clay) -> list[Spot]:
    """Featureless: each observer picks spots of their own."""
    clay.ball((0, 52, 0), (66, 50, 46), turn_deg=(0, 0, 14))
    return []


SCULPTURES: dict[str, Callable[[Clay], list[Spot]]] = {
    sculpt.__name__: sculpt for sculpt in (bust, cat, duck, elephant, knot, owl, pebble, rabbit, teapot, vase)
}

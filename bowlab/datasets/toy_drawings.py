"""Eight kinds of object, built from parts that several of them share. Each spans about -1 to 1."""

import numpy as np

from bowlab.datasets.pen import Pen, ellipse

BLACK, WHITE, STEEL = (28, 28, 34), (246, 244, 236), (190, 196, 204)
GLASS, GOLD, GREEN, WOOD = (196, 228, 244), (246, 196, 56), (62, 142, 72), (104, 66, 42)


def wheel(pen: Pen, x: float, y: float, r: float) -> None:
    pen.oval(BLACK, x, y, r)
    pen.oval(STEEL, x, y, r * pen.near(0.58, 0.1))
    for angle in np.arange(5) * 2 * np.pi / 5 + pen.rng.uniform(0, 2):
        pen.line(
            BLACK, r * 0.07, [(x, y), (x + 0.5 * r * np.cos(angle), y + 0.5 * r * np.sin(angle))]
        )
    pen.oval(BLACK, x, y, r * 0.16)
    pen.mark("wheel", x, y, r)


def window(pen: Pen, x: float, y: float, r: float) -> None:
    pen.box(BLACK, x, y, r, r)
    pen.box(GLASS, x, y, r * 0.8, r * 0.8)
    pen.line(BLACK, r * 0.12, [(x, y - r), (x, y + r)])
    pen.mark("window", x, y, r)


def eye(pen: Pen, x: float, y: float, r: float) -> None:
    pen.oval(WHITE, x, y, r)
    pen.oval(GOLD, x, y, r * 0.66)
    pen.oval(BLACK, x, y, r * pen.near(0.45))
    pen.oval(WHITE, x - 0.17 * r, y - 0.17 * r, r * 0.13)
    pen.mark("eye", x, y, r)


def leaf(pen: Pen, x: float, y: float, r: float) -> None:
    turn = -np.sign(x) * pen.near(0.55, 0.4)
    pen.oval(GREEN, x, y, r, r * 0.42, turn)
    pen.line(np.multiply(GREEN, 1.5), r * 0.07, ellipse(x, y, r * 0.8, 0, turn))
    pen.mark("leaf", x, y, r)


def bush(pen: Pen) -> None:
    for x, y in pen.rng.uniform(-0.55, 0.55, (9, 2)):
        pen.oval(np.multiply(GREEN, pen.near(0.95, 0.3)), x, y, pen.near(0.45), pen.near(0.36))


def car(pen: Pen) -> None:
    body, roof = pen.paint(), pen.near(-0.44)
    side = [(-1, 0.32), (-0.97, -0.05), (-0.66, -0.1), (-0.48, roof), (0.24, roof), (0.52, -0.08)]
    pen.polygon(body, [*side, (0.94, 0.02), (1, 0.32)])
    for x in (-0.29, 0.08):
        window(pen, x, roof + 0.2, 0.145)
    pen.oval(GOLD, 0.9, 0.12, 0.07, 0.05)
    pen.line(STEEL, 0.03, [(-0.1, 0.06), (0.04, 0.06)])
    radius = pen.near(0.23)
    for x in (-0.56, 0.56):
        wheel(pen, x, 0.33, radius)


def bus(pen: Pen) -> None:
    top = pen.near(0.42)
    pen.polygon(pen.paint(), [(-1, 0.38), (-1, -top), (0.88, -top), (1, -0.05), (1, 0.38)])
    for x in np.linspace(-0.78, 0.66, pen.rng.integers(4, 6)):
        window(pen, x, 0.2 - top, 0.135)
    pen.line(WHITE, 0.05, [(-0.97, 0.08), (0.97, 0.08)])
    pen.oval(GOLD, 0.92, 0.24, 0.055)
    for x in (-0.58, 0.56):
        wheel(pen, x, 0.4, 0.2)


def tractor(pen: Pen) -> None:
    body = pen.paint()
    pen.line(BLACK, 0.06, [(0.55, -0.1), (0.55, pen.near(-0.55))])
    pen.polygon(
        body, [(-0.7, 0.3), (-0.66, -0.7), (0, -0.7), (0.1, -0.16), (0.9, -0.1), (0.9, 0.3)]
    )
    window(pen, -0.31, -0.43, 0.2)
    for x in (0.3, 0.42, 0.54, 0.66):
        pen.line(BLACK, 0.03, [(x, -0.03), (x, 0.14)])
    pen.mark("grille", 0.48, 0.05, 0.2)
    wheel(pen, -0.46, 0.32, pen.near(0.42, 0.1))
    wheel(pen, 0.6, 0.5, 0.24)


def house(pen: Pen) -> None:
    half, ridge = pen.near(0.68), pen.near(-0.85)
    pen.box(WOOD, 0.42, -0.55, 0.08, 0.2)
    pen.box(pen.paint(0.72), 0, 0.3, half, 0.5)
    pen.polygon(pen.paint(0.36), [(-half - 0.16, -0.2), (0, ridge), (half + 0.16, -0.2)])
    pen.oval(GLASS, 0, -0.44, 0.1)
    for x in (-0.62 * half, 0.62 * half):
        window(pen, x, 0.14, 0.16)
    pen.box(WOOD, 0, 0.53, 0.15, 0.27)
    pen.oval(GOLD, 0.08, 0.55, 0.03)
    pen.mark("door", 0, 0.53, 0.22)


def flower(pen: Pen) -> None:
    pen.line(GREEN, 0.06, [(0, -0.3), (pen.rng.uniform(-0.08, 0.08), 0.4), (0, 0.95)])
    leaf(pen, -0.29, pen.near(0.6), 0.3)
    leaf(pen, 0.29, pen.near(0.5), 0.3)
    colour, count = pen.paint(0.68), pen.rng.integers(7, 13)
    for angle in np.arange(count) * 2 * np.pi / count + pen.rng.uniform(0, 1):
        x, y = 0.42 * np.cos(angle), 0.42 * np.sin(angle) - 0.3
        pen.oval(colour, x, y, 0.25, 1 / count, angle)
        pen.mark("petal", x, y, 0.17)
    pen.oval(WOOD, 0, -0.3, pen.near(0.2))
    for seed in range(14):
        reach = 0.04 * np.sqrt(seed)
        pen.oval(GOLD, reach * np.cos(2.4 * seed), reach * np.sin(2.4 * seed) - 0.3, 0.018)


def owl(pen: Pen) -> None:
    coat = pen.paint(0.36)
    pen.line(WOOD, 0.08, [(-0.85, 0.84), (0.85, 0.8)])
    leaf(pen, 0.78, 0.62, 0.2)
    pen.polygon(coat, [(-0.48, -0.4), (-0.5, -0.92), (0, -0.6), (0.5, -0.92), (0.48, -0.4)])
    pen.oval(coat, 0, 0.04, pen.near(0.6, 0.1), 0.78)
    pen.oval(coat * 0.4 + 150, 0, 0.34, 0.36, 0.42)
    for x, y in [(-0.16, 0.18), (0.16, 0.18), (0, 0.34), (-0.16, 0.5), (0.16, 0.5)]:
        pen.line(coat * 0.6, 0.03, ellipse(x, y, 0.08, 0.08)[:21])
    radius = pen.near(0.21, 0.1)
    for x in (-0.24, 0.24):
        eye(pen, x, -0.35, radius)
    pen.polygon(GOLD, [(-0.08, -0.2), (0.08, -0.2), (0, 0.02)])
    pen.mark("beak", 0, -0.12, 0.11)


def fish(pen: Pen) -> None:
    skin, fins, depth = pen.paint(), pen.paint(0.4), pen.near(0.42)
    pen.polygon(fins, [(-0.5, 0), (-1, -0.4), (-0.86, 0), (-1, 0.4)])
    pen.mark("fin", -0.8, 0, 0.24)
    pen.polygon(fins, [(-0.25, -0.25), (-0.15, -depth - 0.24), (0.4, -0.3)])
    pen.oval(skin, 0.14, 0, 0.78, depth)
    for x in np.linspace(-0.32, 0.22, pen.rng.integers(3, 5)):
        reach = depth * np.sqrt(1 - ((x - 0.14) / 0.78) ** 2) - 0.05
        pen.line(WHITE, 0.06, [(x, -reach), (x + 0.07, 0), (x, reach)])
    eye(pen, 0.57, -0.08, pen.near(0.14))


def butterfly(pen: Pen) -> None:
    upper, lower, spread = pen.paint(0.45), pen.paint(), pen.near(0.6, 0.3)
    for side in (-1, 1):
        pen.oval(lower, side * 0.36, 0.36, 0.4, 0.27, side * 0.8)
        pen.oval(upper, side * 0.48, -0.26, 0.52, 0.34, -side * spread)
        eye(pen, side * 0.56, -0.31, 0.17)
        for step in range(3):
            pen.oval(WHITE, side * (0.3 + 0.12 * step), 0.55 - 0.09 * step, 0.045)
        pen.line(BLACK, 0.02, [(0, -0.4), (side * 0.08, -0.68), (side * 0.2, -0.8)])
    pen.oval(BLACK, 0, 0.04, 0.075, 0.5)


OBJECTS = {draw.__name__: draw for draw in (bus, butterfly, car, fish, flower, house, owl, tractor)}
STRAY_PARTS = (wheel, window, eye, leaf)

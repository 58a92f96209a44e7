"""One HTML file that needs no kernel and no network.

Python draws what each gesture changes, and the page's script only puts those panes in place.
Each picture is stored once, and tiles are crops of it.
"""

import base64
import gzip
import json
import math
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Self

import cv2
import jinja2

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import MAX_SIDE
from bowlab.features.features import Features
from bowlab.models.inputs import images_of
from bowlab.plots.html import ROOT_CLASSES, SCRIPT, STYLE, Action, Html, tag, wired
from bowlab.plots.patches import ALBUM, Album, Tile, encoded, picture_of
from bowlab.runtime.files import PACKAGE, PathLike, atomic_write
from bowlab.runtime.parallel import threads

_PIXELS = 45_000_000  # Of all the pictures together, which then take about 10 MB.
_QUALITY = 65
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([PACKAGE / "plots", PACKAGE / "explorer"]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def plotly_script() -> str:
    """The Plotly library, from its package. Python's half is slow to import, and is not needed."""
    return (resources.files("plotly") / "package_data/plotly.min.js").read_text(encoding="utf-8")


def is_page(path: PathLike) -> bool:
    """Whether a file has the name of a web page."""
    return Path(path).suffix.lower() in (".html", ".htm")


def page_path(path: PathLike) -> Path:
    """`path`, if it has the name of a web page."""
    if not is_page(path):
        raise ValueError(f"A page's name ends in .html, unlike {Path(path).name}.")
    return Path(path).expanduser()


class Page(Album):
    """While it is open, tiles and pictures refer to its store of pictures."""

    def __init__(self, path: PathLike, title: str) -> None:
        self.path, self.title = page_path(path), title
        self._moves: dict[tuple[str, ...], dict[str, Html]] = {}
        self._pictures: list[Tile] = []
        self._places: dict[object, tuple[int, tuple[int, int]]] = {}

    def __enter__(self) -> Self:
        self._before = ALBUM.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        ALBUM.reset(self._before)

    def add(self, action: Action, **panes: Html) -> None:
        """Record what a gesture puts in the elements that have these ids."""
        self._moves[*wired(action).values()] = panes

    def __contains__(self, action: Action) -> bool:
        return tuple(wired(action).values()) in self._moves

    def squares(self, tiles: Iterable[Tile], side: int) -> list[Html]:
        """On one thread, as the store numbers its pictures in the order of their first use."""
        return [self._square_or_fault(tile, side) for tile in tiles]

    def square(self, tile: Tile, side: int) -> Html:
        number, (width, height) = self._stored(tile.source, tile.image)
        x, y, scale, angle = tile.frame((width, height))
        shift = f"translate({-100 * (x + 0.5) / width:.1f}%,{-100 * (y + 0.5) / height:.1f}%)"
        turn = f"rotate({-angle:.2f}rad)" if angle else ""
        place = f"width:{50 * width / scale:.0f}%;transform:{turn}{shift}"
        return tag("span", tag("img", style=place, data_picture=number, alt=""), class_="crop")

    def whole(self, scene: Features, **attributes: object) -> Html:
        number, (width, height) = self._stored(scene, 0)
        return tag("img", data_picture=number, width=width, height=height, **attributes)

    def write(self, body: Html, controls: list | None = None) -> None:
        """Write the file. A live view's `controls` each have a name, a choice and their inputs."""
        moves = json.dumps({"moves": list(self._moves.items()), "controls": controls})
        page = TEMPLATES.get_template("page.html").render(
            title=self.title,
            style=STYLE,
            classes=ROOT_CLASSES,
            body=body,
            plotly=plotly_script() if ' data-figure=\\"' in moves else "",
            pictures=self._encoded_pictures(),
            moves=base64.b64encode(gzip.compress(moves.encode(), 6, mtime=0)).decode(),
            script=SCRIPT + (Path(__file__).parent / "page.js").read_text(encoding="utf-8"),
        )
        with atomic_write(self.path) as file:
            file.write(page.encode(errors="replace"))

    def _stored(self, source: Features | ImageSet, image: int) -> tuple[int, tuple[int, int]]:
        """A picture's number in the store, and its full size."""
        whole = Tile(images_of(source), image)
        path = whole.images.paths[image]
        key = path if isinstance(path, Path) else id(path)
        if key not in self._places:
            self._places[key] = len(self._pictures), picture_of(source, image).full_size
            self._pictures.append(whole)
        return self._places[key]

    def _encoded_pictures(self) -> list[str]:
        """The store's pictures, all shrunk alike if they would take too much room."""
        sizes = [size for _, size in self._places.values()]
        area = sum(math.prod(size) * min(MAX_SIDE / max(size), 1) ** 2 for size in sizes)
        share = min(math.sqrt(_PIXELS / max(area, 1)), 1)

        def shrunk(image: Tile) -> str:
            pixels = image.picture().pixels
            size = [max(round(share * side), 1) for side in pixels.shape[1::-1]]
            smaller = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            return encoded(smaller, "webp", _QUALITY)

        with threads() as pool:
            return list(pool.map(shrunk, self._pictures))

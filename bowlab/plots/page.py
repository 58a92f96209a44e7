"""One HTML file that needs no kernel and no network.

Python draws what each gesture changes, and the page's script only puts those panes in place.
Each picture is stored once, in a style sheet so that it shows without scripts. Tiles are crops.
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
from bowlab.features.features import Features
from bowlab.models.inputs import images_of
from bowlab.plots.html import ROOT_CLASSES, SCRIPT, STYLE, Action, Html, div, tag, wired
from bowlab.plots.patches import ALBUM, Album, Tile, UnavailableError, encoded, picture_of
from bowlab.runtime.files import PACKAGE, PathLike, atomic_write
from bowlab.runtime.parallel import threads

_PIXELS = 45_000_000  # Of all the pictures together, which then take about 10 MB.
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PACKAGE),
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
        self._pictures: dict[object, tuple[int, Features | ImageSet, int]] = {}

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
        return [self._crop(tile) for tile in tiles]

    def whole(self, features: Features, image: int, look: str) -> Html:
        shape = "aspect-ratio:{}/{}".format(*features.sizes()[image])
        spoken = {"role": "img", "aria_label": features.images.title(image)}
        return div(f"{look} {self._stored(features, image)}", style=shape, **spoken)

    def write(self, body: Html, controls: list | None = None) -> None:
        """Write the file. A live view's `controls` each have a name, a choice and their inputs."""
        moves = json.dumps({"moves": list(self._moves.items()), "controls": controls})
        with threads() as pool:
            page = TEMPLATES.get_template("plots/page.html").render(
                title=self.title,
                style=STYLE,
                classes=ROOT_CLASSES,
                body=body,
                plotly=plotly_script() if ' data-figure=\\"' in moves else "",
                pictures=pool.map(lambda each: self._picture_rule(*each), self._pictures.values()),
                moves=base64.b64encode(gzip.compress(moves.encode(), 6, mtime=0)).decode(),
                script=SCRIPT,
            )
        with atomic_write(self.path) as file:
            file.write(page.encode(errors="replace"))

    def _crop(self, tile: Tile) -> Html:
        """A square window on a stored picture."""
        name = self._stored(tile.source, tile.image)
        if isinstance(tile.source, ImageSet):
            return tag("span", class_=f"crop {name}")
        width, height = tile.source.sizes()[tile.image].tolist()
        x, y, scale, angle = tile.frame((width, height))
        shift = f"translate({-100 * (x + 0.5) / width:.1f}%,{-100 * (y + 0.5) / height:.1f}%)"
        turn = f"rotate({-angle:.2f}rad)" if angle else ""
        size = f"width:{50 * width / scale:.0f}%;height:{50 * height / scale:.0f}%"
        picture = tag("span", class_=name, style=f"{size};transform:{turn}{shift}")
        return tag("span", picture, class_="crop")

    def _stored(self, source: Features | ImageSet, image: int) -> str:
        """The classes that give an element a picture as its background."""
        path = images_of(source).paths[image]
        key = path if isinstance(path, Path) else id(path)
        number, *_ = self._pictures.setdefault(key, (len(self._pictures), source, image))
        return f"stored p{number}"

    def _picture_rule(self, number: int, source: Features | ImageSet, image: int) -> str:
        """The style that holds a picture. Each has an equal share of the pixels, at most."""
        try:
            pixels = picture_of(source, image).pixels
        except UnavailableError as fault:
            return f':is(.crop.p{number}, :has(> .p{number}))::after {{ content: "{fault}" }}'
        zoom = min(math.sqrt(_PIXELS / len(self._pictures) / pixels[..., 0].size), 1)
        size = [math.ceil(zoom * side) for side in pixels.shape[1::-1]]
        smaller = encoded(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), "webp", 65)
        return f".p{number} {{ background-image: url({smaller}) }}"

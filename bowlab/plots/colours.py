"""Each colour has one meaning, the same in every mosaic, plot and view."""

import colorsys

ORANGE, BLUE = "#ffa90e", "#3f90da"  # Evidence for an answer, and against it.
YELLOW, GREY = "#ffd400", "#888888"  # What is selected, and whatever has no such meaning.
# The classes have ten other hues, which differ in lightness too and show on white and on black.
PALETTE = [
    *("#8e44d0", "#2ca02c", "#ff8fc7", "#35dbe0", "#96551f"),
    *("#d1232a", "#b8ec5a", "#00756a", "#f01fb0", "#d8c48c"),
]
_GOLDEN_TURN = 0.381966  # Hues this far apart never repeat, and leave no wide gap.


def class_colour(index: int) -> str:
    """The colour of `images.classes[index]`; grey for -1."""
    if index < len(PALETTE):
        return GREY if index < 0 else PALETTE[index]
    lightness = (0.35, 0.55, 0.75)[index % 3]
    channels = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, lightness, 0.7)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()

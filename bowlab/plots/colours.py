"""One colour for each class, the same in every mosaic, plot and view."""

import colorsys

# Ten hues that differ in lightness too, and show on white and on black. None is grey.
BLUE, ORANGE = "#3f90da", "#ffa90e"
PALETTE = [
    *(BLUE, ORANGE, "#d1232a", "#2ca02c", "#8e44d0"),
    *("#35dbe0", "#ff8fc7", "#96551f", "#c8dc28", "#00756a"),
]
GREY, YELLOW = "#888888", "#ffd400"
_GOLDEN_TURN = 0.381966  # Hues this far apart never repeat, and leave no wide gap.


def class_colour(index: int) -> str:
    """The colour of `images.classes[index]`; grey for -1."""
    if index < len(PALETTE):
        return GREY if index < 0 else PALETTE[index]
    lightness = (0.35, 0.55, 0.75)[index % 3]
    channels = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, lightness, 0.7)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()

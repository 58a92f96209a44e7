"""One colour for each class, the same in every mosaic, plot and view."""

import numpy as np
from matplotlib import color_sequences
from matplotlib.colors import to_hex

# Petroff's ten colours stay apart under the common kinds of colour blindness.
PALETTE = [to_hex(colour) for colour in color_sequences["petroff10"]]
BLUE, ORANGE = PALETTE[:2]
GREY = "#888888"
_SHADES = (1.0, 0.6, 1.5)


def class_colour(index: int) -> str:
    """The colour of `images.classes[index]`; grey for -1. Past ten, shades of the ten recur."""
    if index < 0:
        return GREY
    lap, place = divmod(int(index), len(PALETTE))
    colour, shade = np.array(color_sequences["petroff10"][place]), _SHADES[lap % len(_SHADES)]
    return to_hex(tuple(colour * shade if shade <= 1 else 1 - (1 - colour) / shade))

"""A workbench for building, judging and looking at visual vocabularies."""

import lazy_loader

# This reads the source before anyone can edit it, so that the cache knows which code is running.
from bowlab.runtime import loaded as _loaded  # noqa: F401

# The public names are listed in __init__.pyi, and imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

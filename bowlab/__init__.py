"""A workbench for building, judging and looking at visual vocabularies."""

import sys

import lazy_loader

from bowlab.runtime.loaded import SourceRecorder

# Before any other module is imported, so that the cache knows which code is running.
sys.meta_path.insert(0, SourceRecorder())

# The public names are listed in __init__.pyi, and imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Several extractors, used as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bowlab.features.extractor import Extractor
from bowlab.features.features import Features


class CombinedExtractor(Extractor):
    """What a model makes of a list of extractors. Its features have a kind for each."""

    describes_blanks = True  # Or a class of empty frames could not be learnt.

    def __init__(self, extractors: Sequence[Extractor]) -> None:
        self.extractors = extractors

    @property
    def members(self) -> Sequence[Extractor]:
        return self.extractors

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self.extract([pixels])
        return np.column_stack([found.positions, found.scales, found.angles]), found.descriptors[:]

    def _joined(self, parts: list[Features]) -> Features:
        named = {}
        for number, (member, part) in enumerate(zip(self.members, parts, strict=True), 1):
            named[f"{member.kind} {number}" if member.kind in named else member.kind] = part
        return Features.joined(named, self._snapshot())


def as_extractor(given: Any) -> Extractor:
    """One extractor, from one or from a list."""
    listed = given if isinstance(given, list | tuple) else [given]
    if not listed or not all(isinstance(each, Extractor) for each in listed):
        raise TypeError(
            "Give an extractor, or a list of them, and then words. For example: "
            f"extractor=HessianLaplace(), words=KMeansWords(300). Not {given!r}."
        )
    members = [member for each in listed for member in each.members]
    return members[0] if len(members) == 1 else CombinedExtractor(members)

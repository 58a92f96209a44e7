"""The saved-file format: one .npz of plain arrays, with a JSON description and no pickle.

The entry `format` is the version. The entry `objects` lists the saved objects, parts first and
the whole last, each with its class name, its constructor's arguments and its fitted attributes.
Those names are therefore part of the format: renaming one needs a new version and a migration.
"""

import inspect
import json
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.runtime.files import DAMAGE, PathLike, atomic_write

FORMAT_VERSION = 1


class Saveable:
    """An object that is described in full by its constructor's arguments and fitted `names_`."""

    kinds: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A notebook cell that is run again defines its class anew; bowlab's own names are kept.
        if not Saveable.kinds.get(cls.__name__, object).__module__.startswith("bowlab."):
            Saveable.kinds[cls.__name__] = cls

    def save(self, path: PathLike) -> None:
        """Write this to one .npz file, named exactly `path`. `bowlab.load` reads it back."""
        writer = _Writer()
        writer.encode(self)
        description = np.frombuffer(json.dumps(writer.objects).encode(), np.uint8)
        entries = {"format": np.array(FORMAT_VERSION), "objects": description, **writer.arrays}
        with atomic_write(Path(path).expanduser()) as file:
            np.savez(file, allow_pickle=False, **entries)


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.objects: list[dict[str, Any]] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case Path():
                return {"path": str(value)}
            case list() | range():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": self.encode(list(value))}
            case dict():
                return {"dict": [self.encode(list(pair)) for pair in value.items()]}
            case np.ndarray():
                name = f"array{len(self.arrays)}"
                self.arrays[name] = value
                return {"array": name}
            case pd.DataFrame():
                return {"table": self.encode(value.to_dict("list"))}
            case sparse.csr_array():
                return {"csr": self.encode([value.data, value.indices, value.indptr, value.shape])}
            case Saveable() if Saveable.kinds[type(value).__name__].__module__ == value.__module__:
                return {"object": self._number(value)}
        raise TypeError(f"A {type(value).__name__} cannot be saved in a bowlab file.")

    def _number(self, value: Saveable) -> int:
        if id(value) not in self._numbers:
            arguments = inspect.signature(type(value)).parameters
            fitted = [name for name in vars(value) if name.endswith("_")]
            entry = {
                "kind": type(value).__name__,
                "arguments": {name: self.encode(getattr(value, name)) for name in arguments},
                "fitted": {name: self.encode(getattr(value, name)) for name in fitted},
            }
            self._numbers[id(value)] = len(self.objects)
            self.objects.append(entry)
        return self._numbers[id(value)]


def read_archive(path: PathLike) -> Any:
    """Rebuild the object that `Saveable.save` wrote."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays:
                version = int(arrays["format"])
                if version <= FORMAT_VERSION:
                    return _rebuild(arrays)
        except DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a bowlab file ({error}).") from error
    raise ValueError(
        f"{path} has format {version}, and this bowlab reads up to {FORMAT_VERSION}. "
        "Upgrade bowlab to open it."
    )


def _rebuild(arrays: np.lib.npyio.NpzFile) -> Any:
    objects: list[Any] = []

    def decode(value: Any) -> Any:
        match value:
            case list():
                return [decode(item) for item in value]
            case {"path": text}:
                return Path(text)
            case {"tuple": items}:
                return tuple(decode(items))
            case {"dict": pairs}:
                return dict(decode(pairs))
            case {"array": name}:
                return arrays[name]
            case {"table": columns}:
                return pd.DataFrame(decode(columns))
            case {"csr": parts}:
                *stored, shape = decode(parts)
                return sparse.csr_array(tuple(stored), shape=shape)
            case {"object": number}:
                return objects[number]
        return value

    for entry in json.loads(arrays["objects"].tobytes()):
        if entry["kind"] not in Saveable.kinds:
            raise TypeError(
                f"This file holds a {entry['kind']}. If that class is your own, import it first. "
                "Otherwise upgrade bowlab."
            )
        arguments = {name: decode(value) for name, value in entry["arguments"].items()}
        rebuilt = Saveable.kinds[entry["kind"]](**arguments)
        vars(rebuilt).update({name: decode(value) for name, value in entry["fitted"].items()})
        objects.append(rebuilt)
    return objects[-1]

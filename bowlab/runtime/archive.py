"""Writing and reading saved files: one .npz of plain arrays and JSON, with no pickle."""

import functools
import inspect
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.runtime.files import PathLike, atomic_write, full_path, open_file
from bowlab.runtime.migration import from_format_1
from bowlab.runtime.schema import FORMAT_VERSION, KINDS, OWN

# What reading a damaged .npz can raise, depending on the byte that was hit.
_DAMAGE = (OSError, EOFError, LookupError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)
_KIND_OF = {kind.class_name: name for name, kind in KINDS.items()}


class Saveable:
    """An object of one of the schema's kinds, or of a user's class that follows scikit-learn."""

    registry: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A notebook cell that is run again defines its class anew; bowlab's own names are kept.
        if not is_bowlabs(Saveable.registry.get(cls.__name__, object)):
            Saveable.registry[cls.__name__] = cls

    def save(self, path: PathLike) -> None:
        """Write this to one .npz file, named exactly `path`. `bowlab.load` reads it back."""
        target = full_path(path)
        writer = _Writer(target.parent)
        whole = writer.encode(self)["object"]
        text = json.dumps({"objects": writer.objects, "whole": whole})
        description = np.frombuffer(text.encode(), np.uint8)
        entries: dict = {"format": FORMAT_VERSION, "description": description, **writer.arrays}
        with atomic_write(target) as file:
            np.savez(file, allow_pickle=False, **entries)

    def _saved(self, attribute: str) -> Any:
        return getattr(self, attribute)


def is_bowlabs(cls: type) -> bool:
    """Whether a class is the package's own."""
    return cls.__module__.startswith("bowlab.")


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arrays: dict[str, Any] = {}
        self.objects: list[dict[str, Any]] = []
        self._numbers: dict[int, int] = {}
        self._array_names: dict[int, str] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case Path():
                return self._path(value)
            case list() | range():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": self.encode(list(value))}
            case dict():
                return {"dict": [self.encode(list(pair)) for pair in value.items()]}
            case np.ndarray() if value.dtype == object and value.size:
                raise TypeError(
                    f"Only text and numbers can be saved in an array, not {value.flat[0]!r}. If "
                    "that is a label, fit on images.with_labels(images.labels.astype(str))."
                )
            case np.ndarray():
                name = self._array_names.setdefault(id(value), f"array{len(self.arrays)}")
                self.arrays[name] = value
                return {"array": name}
            case pd.DataFrame():
                return {"table": self.encode(value.to_dict("list"))}
            case sparse.csr_array():
                return {"csr": self.encode([value.data, value.indices, value.indptr, value.shape])}
            # A user's class that has the name of one of bowlab's would be read back as that.
            case Saveable() if (
                Saveable.registry[type(value).__name__].__module__ == value.__module__
            ):
                return {"object": self._number(value)}
        raise TypeError(f"A {type(value).__name__} cannot be saved in a bowlab file.")

    def _path(self, path: Path) -> dict[str, str]:
        entry = {"path": str(path)}
        with suppress(ValueError):  # Windows has no way from one drive to another.
            entry["relative"] = Path(os.path.relpath(path, self.folder)).as_posix()
        return entry

    def _number(self, value: Saveable) -> int:
        """An object's place in the list. One that occurs twice is written once."""
        if id(value) not in self._numbers:
            entry = self._entry(value)
            self._numbers[id(value)] = len(self.objects)
            self.objects.append(entry)
        return self._numbers[id(value)]

    def _entry(self, value: Saveable) -> dict[str, Any]:
        def fields(attributes: dict[str, str]) -> dict[str, Any]:
            held = {field: name for field, name in attributes.items() if hasattr(value, name)}
            return {field: self.encode(value._saved(name)) for field, name in held.items()}

        cls = type(value)
        if is_bowlabs(cls):
            kind = {"kind": _KIND_OF[cls.__name__]}
            _, settings, state = KINDS[kind["kind"]]
        else:
            kind = {"kind": OWN, "class": cls.__name__}
            settings = {name: name for name in inspect.signature(cls).parameters}
            state = {name.removesuffix("_"): name for name in vars(value) if name.endswith("_")}
        return {**kind, "settings": fields(settings), "state": fields(state)}


def read_archive(path: PathLike) -> tuple[Any, list[Any]]:
    """The object that `Saveable.save` wrote, and every object in it."""
    source = full_path(path)
    with open_file(source) as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays:
                version = int(arrays["format"])
                if version == 1:
                    description = from_format_1(json.loads(arrays["objects"].tobytes()), arrays)
                    return _rebuild(description, arrays, source.parent)
                if version in (2, FORMAT_VERSION):  # Format 3 only adds kinds and fields.
                    description = json.loads(arrays["description"].tobytes())
                    return _rebuild(description, arrays, source.parent)
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a bowlab file ({error}).") from error
    raise ValueError(
        f"{path} has format {version}, and this bowlab reads up to {FORMAT_VERSION}. "
        "Upgrade bowlab to open it."
    )


def _rebuild(
    description: dict, arrays: Mapping[str, np.ndarray], folder: Path
) -> tuple[Any, list[Any]]:
    array = functools.cache(arrays.__getitem__)

    def decode(value: Any) -> Any:
        match value:
            case list():
                return [decode(item) for item in value]
            case {"path": absolute, "relative": relative}:
                beside = Path(os.path.normpath(folder / relative))
                return beside if beside.exists() else Path(absolute)
            case {"path": absolute}:
                return Path(absolute)
            case {"tuple": items}:
                return tuple(decode(items))
            case {"dict": pairs}:
                return dict(decode(pairs))
            case {"array": name}:
                return array(name)
            case {"table": columns}:
                return pd.DataFrame(decode(columns))
            case {"csr": parts}:
                *stored, shape = decode(parts)
                return sparse.csr_array(tuple(stored), shape=shape)
            case {"object": number}:
                return build(number)
        return value

    @functools.cache
    def build(number: int) -> Any:
        entry = description["objects"][number]
        if entry["kind"] == OWN:
            name = entry["class"]
            settings = {field: field for field in entry["settings"]}
            state = {field: f"{field}_" for field in entry["state"]}
        else:
            name, settings, state = KINDS[entry["kind"]]
        if name not in Saveable.registry:
            raise TypeError(f"This file holds a {name}. That class is your own: import it first.")
        arguments = {settings[field]: decode(value) for field, value in entry["settings"].items()}
        built = Saveable.registry[name](**arguments)
        for field, value in entry["state"].items():
            setattr(built, state[field], decode(value))
        return built

    objects = [build(number) for number in range(len(description["objects"]))]
    return objects[description["whole"]], objects

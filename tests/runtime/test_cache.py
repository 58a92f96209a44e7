import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

import bowlab
from bowlab import HessianLaplace, Vocabulary, cache_size, clear_cache, load
from bowlab.runtime.cache import cached, read_cached, write_cached
from bowlab.runtime.files import PACKAGE, atomic_write
from tests.helpers import python

KILLED_IN_MID_WRITE = """
import os, pathlib, numpy as np, bowlab
from bowlab.runtime.cache import cached
def die(file, content=b"PK half", **arrays):
    file.write(content[:-3]); file.flush(); os.kill(os.getpid(), 9)
pathlib.Path.write_bytes = lambda path, content: die(path.open("wb"), content)
"""


def answer(value):
    return cached("key", lambda: {"value": np.array(value)})["value"]


def test_results_are_reused_seen_and_cleared(empty_cache):
    assert (cache_size(), answer(1), answer(2)) == (0, 1, 1)
    assert cache_size() > 0
    (empty_cache / "mine.txt").touch()
    clear_cache()
    assert (cache_size(), answer(3)) == (0, 3)
    assert (empty_cache / "mine.txt").exists()


def test_clearing_keeps_toy_images_and_features_in_use(empty_cache):
    images = bowlab.make_toy_objects(1)
    features = bowlab.DenseSIFT().extract(images)
    before = np.array(features.descriptors), images.digests()
    (old := empty_cache / "bowlab-results/features/left by 0.1.0.partial").parent.mkdir()
    old.touch()
    clear_cache()
    np.testing.assert_equal((np.array(features.descriptors), images.digests()), before)
    assert not old.exists()


def test_the_least_recently_used_results_make_room(empty_cache, monkeypatch):
    monkeypatch.setenv("BOWLAB_CACHE_GB", "0.001")
    for number in range(60):
        cached(str(number), lambda: {"value": np.zeros(50_000, np.uint8)})
        os.utime(next(empty_cache.rglob(f"{number}.npz")), (number, number))
        assert read_cached("0")
        assert cache_size() <= 1e6
    kept = sorted(int(file.stem) for file in empty_cache.rglob("*.npz"))
    assert kept == [0, *range(61 - len(kept), 60)]
    assert len(kept) > 15
    assert len(cached("huge", lambda: {"value": np.zeros(10**6)})["value"]) == 10**6
    assert len(list(empty_cache.rglob("*.npz"))) == len(kept)
    monkeypatch.setenv("BOWLAB_CACHE_GB", "5GB")
    with pytest.raises(ValueError, match="number of gigabytes"):
        answer(1)


def test_dense_sift_is_stored_only_where_decoding_is_slow(toys, empty_cache):
    bowlab.DenseSIFT().extract(toys[:2])
    assert cache_size() == 0
    bowlab.DenseSIFT().extract([toys.read(0).pixels.repeat(10, axis=0).repeat(10, axis=1)])
    assert cache_size() > 0


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_any_array_comes_back_as_it_went(array):
    write_cached("any", {"first": array.T, "second": np.arange(3)})
    found = read_cached("any")
    np.testing.assert_array_equal(found["first"], array.T, strict=True)
    assert found["second"].tolist() == [0, 1, 2]


def test_an_entry_damaged_anywhere_never_gives_a_wrong_result(empty_cache):
    answer(1)
    (entry,) = empty_cache.rglob("*.npz")
    whole = entry.read_bytes()
    for at in range(len(whole)):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            entry.write_bytes(content)
            assert answer(1) == 1
            assert read_cached("key") == {"value": 1}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_kill_in_mid_write_leaves_the_old_state(empty_cache, tmp_path):
    Vocabulary([[1]]).save(path := tmp_path / "words.npz")
    for write in (
        f"np.savez = np.savez_compressed = die; bowlab.Vocabulary([[2]]).save({str(path)!r})",
        "cached('key', lambda: {'value': 9})",
    ):
        done = subprocess.run([sys.executable, "-c", KILLED_IN_MID_WRITE + write])
        assert done.returncode == -signal.SIGKILL
    assert (load(path).centres.item(), answer(1)) == (1, 1)
    assert not list(empty_cache.rglob("*.partial"))
    Vocabulary([[3]]).save(path)
    assert not list(tmp_path.rglob("*.partial"))


def test_writers_of_one_file_may_overlap(tmp_path):
    with atomic_write(tmp_path / "a") as slow:
        slow.write(b"slow")
        with atomic_write(tmp_path / "a") as quick:
            quick.write(b"quick")
    assert [file.read_bytes() for file in tmp_path.iterdir()] in ([b"slow"], [b"quick"])


def test_a_full_disk_loses_neither_the_result_nor_the_old_file(empty_cache, tmp_path, monkeypatch):
    def full(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    Vocabulary([[1]]).save(path := tmp_path / "words.npz")
    monkeypatch.setattr(Path, "write_bytes", lambda path, _: full(path.open("wb", buffering=0)))
    with pytest.warns(UserWarning, match="No space.*BOWLAB_CACHE"):
        assert answer(5) == 5
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match="No space"):
        Vocabulary([[2]]).save(path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]
    assert load(path).centres.item() == 1


def test_read_only_data_and_an_unwritable_cache(toys, tmp_path, monkeypatch):
    expected = np.asarray(bowlab.DenseSIFT().extract(toys[0]).descriptors)
    (data := tmp_path / "data").mkdir()
    shutil.copy(toys.paths[0], data / "a.png")
    data.chmod(0o555)
    monkeypatch.setenv("BOWLAB_DATA", str(data))
    monkeypatch.setenv("BOWLAB_CACHE", str(data / "a.png/cache"))  # Even root cannot write here.
    with pytest.warns(UserWarning, match="not being cached"):
        HessianLaplace().extract(bowlab.load_folder(data))
    features = bowlab.DenseSIFT().extract(bowlab.load_folder(data))
    np.testing.assert_array_equal(features.descriptors, expected)
    assert [file.name for file in data.iterdir()] == ["a.png"]


def test_two_kernels_share_one_cache(empty_cache):
    code = """
import joblib, bowlab as b
print(joblib.hash(b.CPMWords(0.3).fit(b.HessianLaplace().extract(b.make_toy_objects(3))).linkage_))
"""
    with ThreadPoolExecutor() as pool:
        assert {*pool.map(python, [code, code])} == {python(code)}


def test_an_image_edited_in_place_is_described_again(toys, tmp_path):
    path = shutil.copy(toys.paths[0], tmp_path / "a.png")
    HessianLaplace().extract([path])
    stamp = path.stat()
    path.write_bytes(toys.paths[1].read_bytes())
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    expected = HessianLaplace().extract(toys[1]).descriptors
    np.testing.assert_array_equal(HessianLaplace().extract([path]).descriptors, expected)


EDITED_UNDER_A_KERNEL = """
import pathlib, numpy as np, bowlab
from bowlab.features import dog_sift
image = np.random.default_rng(0).random((9, 9)).repeat(9, axis=0).repeat(9, axis=1)
source = pathlib.Path(dog_sift.__file__)
source.write_bytes(source.read_bytes() + b"PATCH_RADIUS *= 2\\n")
print(dog_sift.DoGSIFT().extract([image]).scales[0])
"""


def test_results_follow_the_code_that_was_loaded(empty_cache, tmp_path, monkeypatch):
    shutil.copytree(PACKAGE, tmp_path / "bowlab")
    monkeypatch.chdir(tmp_path)
    first, second = (float(python(EDITED_UNDER_A_KERNEL)) for _ in range(2))
    assert second == pytest.approx(2 * first)
    assert len(list(empty_cache.rglob("features-*.npz"))) == 2

import os
import stat

import pytest

from bowlab.runtime.files import atomic_write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Only POSIX has these permissions.")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["file", "link"])
@pytest.mark.parametrize("before", [0o600, 0o640, 0o666])
def test_saving_over_a_file_keeps_its_mode_and_its_link(before, name, tmp_path):
    (path := tmp_path / "file").write_text("old")
    path.chmod(before)
    (tmp_path / "link").symlink_to(path)
    with atomic_write(tmp_path / name) as file:
        file.write(b"new")
        assert [mode(partial) for partial in tmp_path.glob(".*")] == [0o600]
    assert (path.read_text(), mode(path), (tmp_path / "link").is_symlink()) == ("new", before, True)


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    with atomic_write(tmp_path / "new"):
        pass
    assert mode(tmp_path / "new") == mode(tmp_path / "usual")

import sys

import pytest

from coursekit.base.text import save


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_file_stays_private_when_it_is_saved(script):
    path = script("было", "grades.csv")
    path.chmod(0o600)
    save(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)

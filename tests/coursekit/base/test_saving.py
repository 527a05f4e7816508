import sys
import threading
from pathlib import Path

import pytest

from coursekit.base.saving import check_writable, locked, save


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_file_keeps_its_permissions_and_a_new_one_gets_the_usual_ones(script):
    path = script("было", "grades.csv")
    usual = path.stat().st_mode
    path.chmod(0o600)
    save(path, b"new")
    save(Path("new.csv"), b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert Path("new.csv").stat().st_mode == usual


def test_the_draft_stands_beside_its_target(monkeypatch):
    folders, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda a, b: folders.append(a.parent) or replace(a, b))
    save(Path("new.csv"), b"new")
    assert folders == [Path.cwd()] and list(Path().iterdir()) == [Path("new.csv")]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
def test_a_file_that_a_spreadsheet_has_open_is_refused(script):
    import _winapi

    path = script("было", "grades.csv")
    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
    with pytest.raises(PermissionError):
        check_writable(path)
    _winapi.CloseHandle(handle)


def test_the_lock_admits_one_at_a_time_and_leaves_no_file(script):
    path = script("0", "count.txt")

    def count():
        for _ in range(15):
            with locked(path):
                save(path, str(int(path.read_text()) + 1).encode())

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert path.read_text() == "60" and list(path.parent.iterdir()) == [path]

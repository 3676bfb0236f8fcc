import errno
import os
import subprocess
import sys

import numpy as np
import pytest

from eukern.storage.archive import write_archive
from eukern.storage.atomic import replacing

KILLED_WHILE_WRITING = """
import os, sys
from eukern.storage.atomic import replacing

with replacing(sys.argv[1]) as file:
    file.write(b"half")
    file.flush()
    os._exit(9)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").write_text("old")
    return tmp_path / "model"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(error, path, monkeypatch):
    def fail(descriptor):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        write_archive(path, {}, [np.ones(9)])
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_killed_write_leaves_the_old_file(path):
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path]).returncode == 9
    assert path.read_text() == "old"


@posix_only
def test_a_link_and_the_files_mode_are_kept(path):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o640)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


@posix_only
def test_a_path_that_cannot_be_a_file_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [(".", "is a folder"), ("a/b", "no folder"), ("pipe", "not an ordinary")]:
        with pytest.raises(OSError, match=cause), replacing(tmp_path / name):
            pytest.fail("nothing should be opened")

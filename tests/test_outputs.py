import os
import resource
import stat
from contextlib import contextmanager

import pytest

from rastrum.outputs import CHECKSUMS, OutputFolder, atomic_write, check_writable, write_output


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != CHECKSUMS}


@pytest.mark.parametrize("size", [5000, 500_000])
def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path, size):
    path = tmp_path / "song.abc"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="File too large") as raised, file_size_limit(4096):
        write_output(path, bytes(size))
    assert raised.value.filename == str(path)
    assert contents(tmp_path) == {"song.abc": b"old"}


def test_an_interrupted_write_leaves_nothing(tmp_path):
    def interrupt():
        with atomic_write(tmp_path / ("long" * 63)) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt()
    assert not contents(tmp_path)


def test_each_different_file_is_kept_once(tmp_path):
    path = tmp_path / "song.abc"
    kept = [write_output(path, data) for data in (b"a", b"a", b"b", b"a", b"b")]
    assert [file and file.name[9:] for file in kept] == [None, None, "1.bak", "2.bak", "1.bak"]
    assert contents(tmp_path) == {"song.abc": b"b", "song.abc.1.bak": b"a", "song.abc.2.bak": b"b"}


def test_a_link_and_a_private_mode_stay(tmp_path):
    real, link = tmp_path / "real.abc", tmp_path / "link.abc"
    real.write_bytes(b"old")
    real.chmod(0o600)
    link.symlink_to(real)
    assert write_output(link, b"new").read_bytes() == b"old"
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (b"new", 0o600)


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.abc")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(pipe, b"tune")
        assert reader.read() == b"tune"


def test_what_cannot_be_written_is_found_without_making_anything(tmp_path):
    (tmp_path / "file").touch()
    check_writable(tmp_path / "new" / "song.abc")
    for path, is_folder in (
        (tmp_path, False),
        (tmp_path / "file", True),
        (tmp_path / "file" / "a" / "song.abc", False),
    ):
        with pytest.raises(OSError, match=path.name):
            check_writable(path, is_folder)
    assert contents(tmp_path) == {"file": b""}


def test_a_folder_removes_only_its_own_results(tmp_path):
    folder = OutputFolder(tmp_path)
    for name in ("own", "edited"):
        folder.write(name, "1")
    (tmp_path / "edited").write_text("2")
    for name in ("own", "edited"):
        folder.remove(name)
    assert contents(tmp_path) == {"edited.1.bak": b"2"}


def test_a_folder_knows_the_results_of_an_interrupted_run(tmp_path):
    def files():
        yield "first", "1"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        OutputFolder(tmp_path).write_all(files())
    OutputFolder(tmp_path).write_all([("first", "2"), ("second", "2")])
    assert contents(tmp_path) == {"first": b"2", "second": b"2"}


def test_a_folder_replaces_only_its_own_unedited_results(tmp_path, caplog):
    (tmp_path / "theirs.json").write_bytes(b"mine")
    for name in ("own.json", "edited.json"):
        OutputFolder(tmp_path).write(name, "1")
    (tmp_path / "edited.json").write_bytes(b"1, noted")
    for name in ("own.json", "edited.json", "theirs.json"):
        OutputFolder(tmp_path).write(name, "2")
    assert contents(tmp_path) == {
        **dict.fromkeys(["own.json", "edited.json", "theirs.json"], b"2"),
        "edited.json.1.bak": b"1, noted",
        "theirs.json.1.bak": b"mine",
    }
    assert "theirs.json.1.bak" in caplog.text

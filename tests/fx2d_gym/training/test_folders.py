import pytest

from fx2d_gym.jobs import files
from fx2d_gym.jobs.folders import claim


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_run_may_return_and_another_is_told_what_differs(tmp_path):
    for _ in range(2):
        with claim(tmp_path, {"options": {"mass": (1, 2)}}, ["result"]):
            (tmp_path / "result").write_text("first")
    before = contents(tmp_path)
    refused = pytest.raises(FileExistsError, match=r"options.mass is \[1, 2\] there and 3 here")
    with refused, claim(tmp_path, {"options": {"mass": 3}}, ["result"]):
        pass
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["result", "settings.json"])
def test_somebody_elses_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises((FileExistsError, ValueError), match=name), claim(tmp_path, {}, ["result"]):
        pass
    assert contents(tmp_path) == {name: b"{}"}


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    files.write_atomically(tmp_path / "result", "old")
    monkeypatch.setattr(files.os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(tmp_path / "result", "new")
    assert contents(tmp_path) == {"result": b"old"}


def test_a_file_from_a_later_release_says_so(tmp_path):
    (tmp_path / "x.json").write_text('{"format": "fx2d-gains", "version": 99}')
    with pytest.raises(ValueError, match="version 99"):
        files.read_json(tmp_path / "x.json", "gains")

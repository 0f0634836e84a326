import errno

import pytest

from fx2d_gym.runs.folders import claim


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


def test_a_folder_can_be_claimed_where_there_is_no_flock(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "no flock here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with claim(tmp_path, {"seed": 1}, ["result"]):
        assert "settings.json" in contents(tmp_path)

import pytest

from fx2d_gym.versioned_json import read_json, write_json


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    write_json(tmp_path / "x.json", "gains", {"p": 1})
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_json(tmp_path / "x.json", "gains", {"p": 2})
    assert [read_json(path, "gains") for path in tmp_path.iterdir()] == [{"p": 1}]


def test_a_file_from_a_later_release_says_so(tmp_path):
    (tmp_path / "x.json").write_text('{"format": "fx2d-gains", "version": 99}')
    with pytest.raises(ValueError, match="version 99"):
        read_json(tmp_path / "x.json", "gains")

from pathlib import Path

import pytest

from nichekit.core.errors import InputError
from nichekit.core.staging import Staging


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


def stage(folder, files, failure=None):
    with Staging() as staging:
        for name, text in files:
            staging.file(folder / name).write_text(text)
        if failure:
            raise failure


def test_a_new_file_takes_the_old_ones_sidecars_away(tmp_path):
    stage(tmp_path, [(name, "old") for name in ("a.tif", "a.tif.ovr", "a.tif.aux.xml", "a.qml")])
    stage(tmp_path, [("a.tif", "new"), ("more/b.tif", "new")])
    assert contents(tmp_path) == {
        "a.tif": "new",
        "a.qml": "old",
        "more": False,
        "more/b.tif": "new",
    }


def test_a_failure_changes_nothing(tmp_path):
    stage(tmp_path, [("a.tif", "old")])
    with pytest.raises(KeyError):
        stage(tmp_path, [("a.tif", "new"), ("more/b.tif", "new")], KeyError)
    assert contents(tmp_path) == {"a.tif": "old"}


def test_a_file_that_cannot_be_replaced_undoes_the_others(tmp_path, monkeypatch):
    stage(tmp_path, [("a.tif", "old"), ("a.tif.ovr", "old")])
    before, replace = contents(tmp_path), Path.replace

    def refuse_b(source, target):
        if target.name == "b.tif":
            raise PermissionError
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_b)
    with pytest.raises(PermissionError):
        stage(tmp_path, [("a.tif", "new"), ("b.tif", "new")])
    assert contents(tmp_path) == before


def test_two_outputs_may_share_a_file_only_if_they_agree(tmp_path):
    with pytest.raises(InputError, match="Two outputs"):
        stage(tmp_path, [("a.prj", "one"), ("a.prj", "other")])
    assert not contents(tmp_path)
    stage(tmp_path, [("a.prj", "same"), ("a.prj", "same")])
    assert contents(tmp_path) == {"a.prj": "same"}

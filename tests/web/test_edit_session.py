import pytest

from gazedash.errors import InputError
from gazedash.study import load_study
from gazedash.web.importing import _render_outputs, actions
from gazedash.web.importing.session import Session
from tests.readers.exports import write_files

FILES = {
    "fixations.csv": "participant,item,x,y\n001,a,1,2\n002,a,3,4\n003,a,5,6\n",
    "participants.csv": "participant,iq,age\n001,100,8\n002,90,9\n003,95,7\n",
}


@pytest.fixture
def session(tmp_path):
    session = Session("0" * 32, tmp_path / "session")
    write_files(tmp_path / "study", FILES)
    session.study = load_study(tmp_path / "study", warn=False)
    return session


def render_page(session):
    return str(_render_outputs(session, {"study": "study", "settings": {"k": "9"}}, [], str))


def save_update(session):
    actions.save_update(session, session.state.plan.digest)
    return load_study(session.study.directory, warn=False)


def test_controls_are_saved_in_the_config(session):
    assert "The other pages now use k = 9" in render_page(session)
    changes = [
        (["setting", "exclude"], ["002"]),
        (["setting", "cluster_column"], "age"),
        (["use-link-settings"], {"k": 9}),
        (["new-group"], "basic"),
        (["measure-group", "basic"], ["iq", "age"]),
        (["option", "screen"], "800 x 600"),
        (["setting", "bins"], "0"),
    ]
    (error,) = actions.apply_changes(session, changes)
    assert "bins cannot be" in error
    assert "The default of k changes from 5 to 9" in render_page(session)
    config = save_update(session).config
    settings = config.settings
    assert (settings.exclude, settings.cluster_column, settings.k) == (("002",), "age", 9)
    assert (config.groups, config.screen) == ({"basic": ("iq", "age")}, (800, 600))
    assert "Undo the last change" in render_page(session)


def test_unanswered_match_blocks_saving(session):
    write_files(session.get_upload_directory("measures"), {"m.csv": "id,span\n001,4\n2,5\n"})
    actions.apply_changes(session, [])
    assert "'2' as '002'" in render_page(session)
    with pytest.raises(InputError, match="whether the ids in m"):
        save_update(session)
    decline = ["supplement", "measures", "m.csv", "decline", "participant"]
    actions.apply_changes(session, [(decline, None)])
    assert save_update(session).measures["span"].dropna().to_dict() == {"001": 4}


def test_only_the_previewed_plan_is_saved(session):
    actions.apply_changes(session, [(["update", "removed_participants"], ["001"])])
    digest = session.state.plan.digest
    actions.apply_changes(session, [(["update", "removed_participants"], ["001", "002"])])
    with pytest.raises(InputError, match="no longer those that were shown"):
        actions.save_update(session, digest)


def test_every_upload_is_listed_and_removable(session):
    names = [f"scene{index}.gif" for index in range(45)]
    write_files(session.get_upload_directory("images"), dict.fromkeys(names, "GIF89a"))
    actions.apply_changes(session, [(["remove-file", "images"], names[0])])
    page = render_page(session)
    assert [name for name in names if f"{name}: refused" in page] == names[1:]

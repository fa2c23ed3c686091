import numpy as np
from click.testing import CliRunner

from gazedash.cli import main
from gazedash.simulate import simulate_scenes
from gazedash.study import assemble, load_study


def test_simulate_writes_study_and_refuses_existing_directory(tmp_path):
    options = "--kind scenes --people 5 --items 2 --effect 2 --seed 3"
    command = ["simulate", "--out", str(tmp_path / "new"), *options.split()]
    assert "5 people, 2 items" in CliRunner().invoke(main, command).output
    study = load_study(tmp_path / "new")
    assert study.config.simulated
    np.testing.assert_array_equal(study.gaze.x, assemble(simulate_scenes(5, 2, 2, 3)).gaze.x)

    repeated_result = CliRunner().invoke(main, command[:3])
    assert (repeated_result.exit_code, "already exists" in repeated_result.output) == (1, True)
    assert len(load_study(tmp_path / "new").participant_ids) == 5

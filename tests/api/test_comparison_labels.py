from helpers.runs import run

from soba_agent import compare


def test_runs_in_folders_of_one_name_get_labels_of_their_own(tmp_path):
    study = {"model": "sim:ideal", "size": 1, "protocol": "dialogue"}
    both = compare(*(run(study, out=tmp_path / parent / "run") for parent in "ab"))
    assert [side.label for side in both.report.sides] == ["run", "run (2)"]
    assert "run (2)/default, dialogue" in str(both.show("q0000-self"))

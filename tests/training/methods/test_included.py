from training.interaction.slices import still_weights
from training.methods.included import DEFAULT_MODEL, INCLUDED, find_checkpoint


def test_a_name_is_an_included_model_unless_the_user_has_a_run_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fer2013/train").mkdir(parents=True)
    assert find_checkpoint("fer2013") == INCLUDED["fer2013"].weights
    assert find_checkpoint(None) == INCLUDED[DEFAULT_MODEL].weights
    for name in ("run.json", "model.safetensors"):
        (tmp_path / "fer2013" / name).touch()
    assert find_checkpoint("fer2013") == str(tmp_path / "fer2013/model.safetensors")
    assert still_weights("fer2013") == still_weights("") == INCLUDED["fer2013"].weights

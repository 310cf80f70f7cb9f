from training import read_results
from training.demo import main


def test_the_demo_learns_and_says_that_it_is_synthetic(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["--subjects", "4"])
    printed = capsys.readouterr().out
    assert "synthetic" in printed
    for page in ("demo/report.html", "demo/run/report.html"):
        assert page in printed
        assert (tmp_path / page).exists()
    results = read_results("demo/run")
    assert results.subject_independent
    assert results.accuracy > 0.8


def test_the_demo_leaves_a_users_folder_alone(tmp_path, refusal):
    (tmp_path / "report.html").write_text("mine")
    assert "--output" in refusal(main, ["--output", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

import pytest

from pipelines.sources.exclusions import read_exclusions


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("\ufeffs01\r\n\r\n# withdrew\r\nclips\\a, b.mp4 \r\ns01\r\n", ["s01", "clips/a, b.mp4"]),
        ("Subject;Source;reason\ns01;;withdrew\ns02;b.mp4;blurred\n", ["s01", "b.mp4"]),
        ("example\n'=x\n", ["=x"]),
        ("subject\n", []),
        ("", []),
    ],
)
def test_lists_and_tables(tmp_path, text, names):
    (tmp_path / "exclude.txt").write_bytes(text.encode())
    assert read_exclusions(tmp_path / "exclude.txt") == names

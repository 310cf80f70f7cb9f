import pytest


@pytest.fixture
def tree(tmp_path):
    """Makes empty files under one folder, and returns it. Listing never opens media."""

    def make(*paths):
        for path in paths:
            (tmp_path / "set" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "set" / path).touch()
        return tmp_path / "set"

    return make

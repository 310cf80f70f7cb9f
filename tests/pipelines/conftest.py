import dataclasses
import shutil

import pytest

from pipelines import build_dataset, synthetic
from pipelines.extraction.recording import extract_recording
from pipelines.profiles import PROFILES
from pipelines.rejection import Rejected
from pipelines.run import main
from pipelines.sources.source import Media, Span
from schemas import Sample


@pytest.fixture(scope="session")
def extract():
    """One file's samples by track, extracted in this process."""

    def run(media, profile="clip", span=Span(), **changes):  # noqa: B008
        settings = dataclasses.replace(PROFILES[profile], **changes)
        if not isinstance(media, Media):
            media = Media("image" if media.suffix in (".jpg", ".png") else "video", str(media), 0, "")
        tracks = {}
        for _, samples in extract_recording(media, [span], settings, settings.cropped):
            if isinstance(samples, Rejected):
                raise samples
            for piece, members in samples:
                sample = Sample(
                    settings, members, "", "", "", piece.track, window=piece.window, apex=piece.apex
                )
                tracks.setdefault(piece.track, []).append(sample)
        return tracks

    return run


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A table of eight short synthetic clips of four subjects. Don't change it."""
    folder = tmp_path_factory.mktemp("clips")
    return synthetic.write_videos(folder, subjects=4, classes=("happiness", "sadness"), frames=8)


@pytest.fixture(scope="session")
def built(clips, tmp_path_factory):
    """Those clips as a data set. Don't change it."""
    return build_dataset(clips, tmp_path_factory.mktemp("built"), workers=1, quiet=True)


@pytest.fixture
def table(clips, tmp_path):
    """A copy of the clips to change."""
    return shutil.copytree(clips.parent, tmp_path / "videos") / clips.name


@pytest.fixture
def command(capsys, tmp_path):
    """Runs pipelines.run into tmp_path/out, checks the exit code and gives what was printed."""

    def run(source, *options, code=0):
        arguments = ["--source", source, "--output", tmp_path / "out", "--workers", 1, *options]
        try:
            main(list(map(str, arguments)))
            status = 0
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert status == code, printed.err
        return printed.err if code else printed.out

    return run

import dataclasses
import shutil

import pytest

import pipelines
from pipelines import synthetic
from pipelines.profiles import PROFILES
from pipelines.rejection import Rejected
from pipelines.run import main
from pipelines.sources.source import Media, Span
from pipelines.workers.answering import answer
from pipelines.workers.file_spans import FileSpans
from schemas import Sample
from schemas.shard import unpack_members


@pytest.fixture(scope="session")
def results():
    """A file's results by key, each with the members of its samples, from this process."""

    def run(file, settings, on_frame=lambda: None):
        found, waiting = {}, []
        for item in answer(file, settings, on_frame):
            if isinstance(item, bytes):
                waiting.append(item)
            else:
                found[item[0]], waiting = dataclasses.replace(item[1], places=waiting), []
        return found

    return run


@pytest.fixture(scope="session")
def extract(results):
    """One file's samples by track, extracted in this process."""

    def run(media, profile="clip", span=Span(), **changes):  # noqa: B008
        settings = dataclasses.replace(PROFILES[profile], **changes)
        if not isinstance(media, Media):
            media = Media("image" if media.suffix in (".jpg", ".png") else "video", str(media), 0, "")
        result = results(FileSpans(media, settings.cropped, {"key": span}), settings)["key"]
        if result.reason:
            raise Rejected(result.reason, result.detail)
        tracks = {}
        for info, data in zip(result.infos, result.places, strict=True):
            members = unpack_members(data, info.checksum, "")
            sample = Sample(settings, members, "", "", "", info.track, window=info.window, apex=info.apex)
            tracks.setdefault(info.track, []).append(sample)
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
    return pipelines.build_dataset(clips, tmp_path_factory.mktemp("built"), workers=1, quiet=True)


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

"""The tutorial's commands, as printed, on synthetic recordings."""

import csv
import re
import runpy
import shlex
import sys
from pathlib import Path

from pipelines import synthetic

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/lab/{name}.mp4" MIME_TYPE="video/mp4"
 RELATIVE_MEDIA_URL="./{name}.mp4"/>
</HEADER>
<TIME_ORDER>{slots}</TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="default" PARTICIPANT="{name}" TIER_ID="stimulus">{joke}{news}</TIER>
<TIER LINGUISTIC_TYPE_REF="default" PARTICIPANT="{name}" TIER_ID="speech">{words}</TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="default" TIME_ALIGNABLE="true"/>
</ANNOTATION_DOCUMENT>"""


def annotation(text, start, end):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{text}" TIME_SLOT_REF1="t{start}" '
        f'TIME_SLOT_REF2="t{end}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>'
    )


def write_recording(file, subject):
    file.parent.mkdir(exist_ok=True)
    smile, calm = (
        synthetic.render_frame([synthetic.Pose(subject, face)]) for face in ("happiness", "neutral")
    )
    synthetic.write_video(file, [smile] * 12 + [calm] * 13)


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def test_recordings_and_elan_files_become_a_summary_for_each_person(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ("ann", "bob", "cem")
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{time}" TIME_VALUE="{time}"/>' for time in (0, 400, 600, 1000)
    )
    marks = {"joke": annotation("joke", 0, 400), "news": annotation("news", 600, 1000)}
    for subject, name in enumerate(names):
        write_recording(tmp_path / f"study/{name}.mp4", subject)
        text = ELAN.format(name=name, slots=slots, words=annotation("hello", 400, 600), **marks)
        (tmp_path / f"study/{name}.eaf").write_text(text)
    write_recording(tmp_path / "new/dia.mp4", len(names))

    for line in re.findall(r"^python -m (.*)", PAGE, re.MULTILINE):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        monkeypatch.delitem(sys.modules, sys.argv[0], raising=False)
        runpy.run_module(sys.argv[0], run_name="__main__")

    summary = rows_of("summary.csv")
    assert [(row["subject"], row["label"], row["frames_seen"]) for row in summary] == [
        (name, label, "10") for name in names for label in marks
    ]
    for joke, news in zip(summary[::2], summary[1::2], strict=True):
        assert float(joke["mean_happiness"]) > float(news["mean_happiness"])
    header, _, *printed = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"^\|.*", PAGE, re.M)
    )
    assert printed == [[row[name] for name in header] for row in summary[:2]]
    assert len(rows_of("frames.csv")) == 60
    assert [row["prediction"] in marks for row in rows_of("dia.csv")] == [True]

"""ELAN's and BORIS's files as listings. `test_annotated_frames.py` follows the real ones to the frames."""

import pytest

from pipelines.sources.listing import list_sources
from schemas.errors import InputError

EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT>
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/Users/lab/day%201.mp4" MIME_TYPE="video/mp4" {origin}/>
</HEADER>
<TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="2500"/>
<TIME_SLOT TIME_SLOT_ID="c" TIME_VALUE="4000"/>
</TIME_ORDER>
<TIER TIER_ID="face" PARTICIPANT="P1">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="a" TIME_SLOT_REF2="b">
<ANNOTATION_VALUE>Happy</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="b" TIME_SLOT_REF2="c">
<ANNOTATION_VALUE>sad</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER TIER_ID="strength" PARENT_REF="face">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a2">
<ANNOTATION_VALUE>weak</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
</TIER>
</ANNOTATION_DOCUMENT>
"""
FACE = [("day 1.mp4", "happy", 1, 2.5), ("day 1.mp4", "sad", 2.5, 4)]
EXPORTS = {
    "a column a tier": "Begin Time - ss.msec\tEnd Time - ss.msec\tface\tFile\n"
    "1.0\t2.5\tHappy\tday 1.eaf\n2.5\t4.0\tsad\tday 1.eaf\n",
    "clock and milliseconds": "Begin Time - hh:mm:ss.ms\tEnd Time - msec\tDuration - msec\tface\n"
    "00:00:01.000\t2500\t1500\tHappy\n00:00:02.500\t4000\t1500\tsad\n",
    "no header": "face\tP1\t00:00:01.000\t1.0\t00:00:02.500\t2.5\t00:00:01.500\t1.5\tHappy\n"
    "face\tP1\t00:00:02.500\t2.5\t00:00:04.000\t4.0\t00:00:01.500\t1.5\tsad\n",
    "media line": '"#file:///C:/lab/day 1.mp4 -- offset: 0, duration: 00:01:00.000 / 60.000 / 60000"\n\n'
    "Begin Time - ss.msec\tEnd Time - ss.msec\tface\n1.0\t2.5\tHappy\n2.5\t4.0\tsad\n",
}
BORIS = """Observation id,Media file name,FPS,Subject,Behavior,Behavior type,Start (s),Stop (s)
one,C:/lab/day 1.mp4,25,No focal subject,happy,STATE,1.000,2.500
one,C:/lab/day 1.mp4,25,P1,blink,POINT,3.010,3.010
"""


def ranges(listing):
    return [(item.name, item.label, item.span.start, item.span.end) for item in listing.sources]


@pytest.fixture
def study(tree):
    root = tree("day 1.mp4")
    (root / "day 1.eaf").write_text(EAF.format(origin=""))
    return root


@pytest.mark.parametrize("source", ["day 1.eaf", ""])
def test_an_eaf_or_a_folder_of_them(study, source):
    listing = list_sources(study / source, tier="face")
    assert ranges(listing) == FACE
    assert {item.subject for item in listing.sources} == {"P1"}
    with pytest.raises(InputError, match=r"several tiers: face \(2\), strength \(1\).*--tier"):
        list_sources(study / source)


def test_a_dependent_tier_takes_its_parents_times_and_the_origin_shifts_them(study):
    (study / "day 1.eaf").write_text(EAF.format(origin='TIME_ORIGIN="500"'))
    assert ranges(list_sources(study, tier="Strength")) == [("day 1.mp4", "weak", 3, 4.5)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("day%201", "other", "links the video other.mp4, which wasn't found"),
        ("</ANNOTATION_DOCUMENT>", "", "not well-formed XML"),
        ('REF2="c"', 'REF2="z"', "missing or bad time or reference"),
        ('"face"', '"head"', "no annotations on a tier 'face'"),
    ],
)
def test_a_bad_eaf_gets_a_message(study, old, new, message):
    (study / "day 1.eaf").write_text(EAF.format(origin="").replace(old, new))
    with pytest.raises(InputError, match=message):
        list_sources(study / "day 1.eaf", tier="face")


@pytest.mark.parametrize("way", EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_elans_text_exports(tree, way, encoding):
    export = tree("day 1.mp4") / "day 1.txt"
    export.write_text(EXPORTS[way], encoding)
    assert ranges(list_sources(export)) == FACE


def test_a_boris_point_event_is_the_frame_shown_at_its_time(tree):
    export = tree("day 1.mp4") / "events.csv"
    export.write_text(BORIS)
    state, point = list_sources(export).sources
    assert (state.subject, state.span.start, state.span.end) == (None, 1, 2.5)
    assert point.subject == "P1"
    assert [frame for frame in range(100) if point.span.start <= frame / 25 < point.span.end] == [75]


def test_an_unpaired_boris_event_is_named(tree):
    export = tree("a.mp4") / "events.csv"
    export.write_text(
        "Time,Media file path,Behavior,Status\n1,a.mp4,s,START\n2,a.mp4,s,STOP\n3,a.mp4,s,START\n"
    )
    with pytest.raises(InputError, match="row 4: this START of s has no partner"):
        list_sources(export)

"""Synthetic faces for the demo and the tests: two public-domain portraits, warped into many people."""

from pipelines.synthetic.corpora import (
    CLASSES,
    write_classrooms,
    write_micro,
    write_orders,
    write_pairs,
    write_stills,
    write_videos,
)
from pipelines.synthetic.expressions import EXPRESSIONS
from pipelines.synthetic.scenes import Pose, render_clip, render_frame, write_video

__all__ = [
    "CLASSES",
    "EXPRESSIONS",
    "Pose",
    "render_clip",
    "render_frame",
    "write_classrooms",
    "write_micro",
    "write_orders",
    "write_pairs",
    "write_stills",
    "write_video",
    "write_videos",
]

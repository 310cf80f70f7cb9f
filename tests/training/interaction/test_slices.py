import numpy as np

from pipelines.profiles import PROFILES
from schemas.codec import FRAME_RECORD, encode_members
from schemas.names import EMOTIONS
from schemas.sample import Sample
from training.interaction.sequences import UNSEEN
from training.interaction.slices import read_expressions
from training.methods.still import StillModel


def test_an_eighth_class_is_passed_over_and_a_covered_face_is_out_of_view():
    settings, records = PROFILES["still"], np.zeros(4, FRAME_RECORD)
    records["timestamp"], records["hidden"] = [0, 3, 4, 6], [False, True, False, True]
    members = encode_members(np.zeros((4, 48, 48, 1), np.uint8), records, settings)
    scores = np.array([[0.7, 0.1, 0.2], [0, 0, 1], [0.2, 0.5, 0.3], [0, 0, 1]], np.float32)
    still = StillModel(("contempt", "happy", "sad"), settings, 48, 1, False, lambda items: scores)
    read = read_expressions([Sample(settings, members, "", "", "", role="A")], still, 0)
    assert read[0].tolist() == [EMOTIONS.index("sadness"), EMOTIONS.index("happiness"), UNSEEN]

from schemas.names import canonical_subject, emotion_name, label_spellings, subject_spellings


def test_spellings_of_a_subject_are_one_and_other_subjects_are_not():
    assert len({canonical_subject(name) for name in ("01", "1", "1.0", " 001 ")}) == 1
    assert len({canonical_subject(name) for name in ("s1", "s10", "s100", "s0", "t1")}) == 5
    assert subject_spellings(["s1", "S01", "07"]) == {"s1": "S01", "S01": "S01", "07": "7"}


def test_a_label_keeps_its_word_unless_the_emotion_has_two():
    assert label_spellings(["Happy", "happy ", "Happy."]) == dict.fromkeys(
        ["Happy", "happy ", "Happy."], "happy"
    )
    assert set(label_spellings(["happy", "Happiness", "sad"]).values()) == {"happiness", "sad"}
    assert emotion_name("Angry") == "anger"

"""What results say of the people and recordings on the two sides of a split."""

import json

import numpy as np
import pytest

import training
from schemas import open_dataset
from schemas.descriptors import encode_descriptor
from training.config.overlap import Overlap
from training.data.corpus import example_table
from training.evaluation.protocols import Splitter

UNNAMED = {"subject": None}


def scored(url):
    rows = open_dataset(url).index.to_pylist()
    return training.score(url, {row["example"]: row["label"] for row in rows})


def face_of(person):
    return encode_descriptor(np.random.default_rng(person).normal(0, 0.2, 128))


@pytest.mark.parametrize(
    ("row", "expected", "words"),
    [
        (lambda n: {}, Overlap("named"), "told apart by their subject names"),
        (lambda n: UNNAMED | {"person": f"p{n % 4}"}, Overlap("face"), "told apart by face"),
        (lambda n: UNNAMED, Overlap("unknown"), "Tiny faces"),
        (lambda n: UNNAMED | {"person": f"p{n % 4}" if n else None}, Overlap("face", 1), "too small"),
        (lambda n: {"subject": "S01"} if n == 0 else {}, Overlap("named", 0, 4), "In 4 of 12 test examples"),
        (lambda n: {"person": f"p{max(n, 1)}"}, Overlap("named", 0, 2), "Not subject-independent"),
        (
            lambda n: {"media": f"m{max(n, 1)}"},
            Overlap("named", 0, 0, 2),
            "2 of 12 test examples share a rec",
        ),
    ],
)
def test_results_say_how_people_were_told_apart_and_count_the_shared(stripes, row, expected, words):
    results = scored(stripes(row=row))
    assert results.overlap == expected
    assert results.subject_independent == (expected in (Overlap("named"), Overlap("face")))
    assert words in str(results)


def test_the_second_person_of_a_pair_counts(stripes):
    table = example_table(open_dataset(stripes(row=lambda n: {"example": f"e{n % 2}-{n // 4}"})))
    assert Splitter(table, training.Recipe()).fold("fold-0").subject_independent
    shared = {2: {"subject": "both"}, 3: {"subject": "both"}}
    url = stripes(row=lambda n: {"example": f"e{n % 2}-{n // 4}"} | shared.get(n, {}))
    table = example_table(open_dataset(url))
    assert "both" not in table.examples.subjects
    assert Splitter(table, training.Recipe()).fold("fold-0").overlap.shared_people == 1


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({}, Overlap("named")),
        ({"subject": "S00"}, Overlap("named", shared_people=1)),
        ({"media": "000003"}, Overlap("named", shared_recordings=1)),
        ({"descriptor": face_of(2)}, Overlap("named", shared_people=1)),
        (UNNAMED, Overlap("face")),
    ],
)
def test_another_data_set_is_independent_only_if_it_shares_nothing(stripes, row, expected):
    def theirs(n):
        own = {"subject": f"t{n}", "media": f"t{n}", "descriptor": face_of(n), "person": f"p{n % 4}"}
        return own | (row if n == 20 else {})

    ours = stripes(row=lambda n: {"descriptor": face_of(n % 4), "person": f"p{n % 4}"})
    tables = [example_table(open_dataset(url)) for url in (ours, stripes(range(20, 26), theirs))]
    fold = Splitter(tables[0], training.Recipe(), other=tables[1]).fold("split")
    assert (fold.overlap, fold.subject_independent) == (expected, not row or row is UNNAMED)


def test_test_data_and_checkpoints_find_shared_names_and_files(stripes, tiny_model, tmp_path):
    shared = {20: {"subject": "S01"}, 21: {"media": "000000"}}
    other = stripes(range(20, 26), lambda n: {"subject": "new", "media": "new"} | shared.get(n, {}))
    tested = training.train(tiny_model, stripes(), tmp_path / "run", test_data=other)
    again = training.evaluate(tmp_path / "run", other, tmp_path / "again")
    for results in (tested, again, training.read_results(tmp_path / "run")):
        assert (results.overlap, results.subject_independent) == (Overlap("named", 0, 1, 1), False)
    assert "the person seems to be in training too" in (tmp_path / "run/report.html").read_text()

    # The first release called any such run independent, unchecked.
    part = tmp_path / "run/split/part.json"
    part.write_text(json.dumps(json.loads(part.read_text()) | {"overlap": None, "subject_independent": True}))
    assert not training.train(
        tiny_model, tested.run.data, tmp_path / "run", test_data=other
    ).subject_independent

"""What became of each test example, and the views of that which the page gives."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from training.results.folder import RunFolder


@dataclass(frozen=True, slots=True)
class Outcome:
    example: str
    subject: str | None
    label: str
    prediction: str
    confidence: float
    """The prediction's probability."""


@dataclass(frozen=True, slots=True)
class SubjectScore:
    name: str
    right: int
    scored: int

    @property
    def accuracy(self) -> float:
        return self.right / self.scored


def read_outcomes(folder: RunFolder, parts: Iterable[str], classes: Sequence[str]) -> list[Outcome]:
    outcomes = []
    for part in parts:
        table = folder.predictions(part)
        chosen, confidences = table.probabilities.argmax(1).tolist(), table.probabilities.max(1).tolist()
        columns = zip(table.examples, table.subjects, table.labels.tolist(), chosen, confidences, strict=True)
        outcomes += [
            Outcome(example, subject, classes[label], classes[prediction], confidence)
            for example, subject, label, prediction, confidence in columns
        ]
    return outcomes


def by_subject(outcomes: Sequence[Outcome]) -> list[SubjectScore]:
    """The lowest accuracy first."""
    scored = Counter(outcome.subject for outcome in outcomes)
    right = Counter(outcome.subject for outcome in outcomes if outcome.prediction == outcome.label)
    scores = [SubjectScore(name, right[name], count) for name, count in scored.items() if name]
    return sorted(scores, key=lambda score: (score.accuracy, score.name))


def mistakes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The most confident first."""
    wrong = (outcome for outcome in outcomes if outcome.prediction != outcome.label)
    return sorted(wrong, key=lambda outcome: -outcome.confidence)

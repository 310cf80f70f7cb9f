"""What a run says about its data before it starts."""

from training.data.corpus import ExampleTable
from training.evaluation.protocols import count_rejected, held_out, shared_classes
from training.results.folder import RunRecord


def describe_run(
    model: str, data: ExampleTable, other: ExampleTable | None, classes: tuple[str, ...], parts: list[str]
) -> RunRecord:
    """For a model of these classes, tested on `other` if that is given."""
    tested = other or data
    scored = [classes[position] for position in shared_classes(tested, classes)]
    notes = []
    if len(scored) < max(len(classes), len(tested.classes)):
        notes.append(f"Only the classes that model and test set share are scored: {', '.join(scored)}.")
    if rejected := count_rejected(tested):
        notes.append(f"{rejected} labelled sources were rejected by the build, so they are not scored.")
    if unlabelled := int((data.examples.labels < 0).sum()):
        notes.append(f"{unlabelled} examples have no label, so they are not used.")
    return RunRecord(
        model=model,
        data=data.url,
        data_identity=data.identity,
        classes=scored,
        protocol="transfer" if other else data.protocol,
        parts=parts,
        listed=len(held_out(tested, required=False)) + rejected,
        test_data=other.url if other else None,
        test_identity=other.identity if other else None,
        notes=notes,
    )

"""The contents of run.json: the data set, the protocol and notes on both."""

from training.config.targets import Targets
from training.data.corpus import ExampleTable
from training.evaluation.protocols import count_rejected, held_out, shared_classes
from training.results.records import RunRecord


def describe_run(
    model: str, data: ExampleTable, other: ExampleTable | None, targets: Targets, folds: list[str]
) -> RunRecord:
    """For a model of these targets, tested on `other` if that is given."""
    tested, classes = other or data, targets.names
    scored = [classes[position] for position in shared_classes(tested, classes)]
    notes = []
    if len(scored) < max(len(classes), len(tested.classes)):
        notes.append(f"Only the classes that model and test set share are scored: {', '.join(scored)}.")
    if rejected := count_rejected(tested):
        notes.append(f"{rejected} labelled sources were rejected by the build, so they are not scored.")
    if unlabelled := int((~data.examples.learnable & ~data.scorable).sum()):
        notes.append(f"{unlabelled} examples have no label, so they are not used.")
    if undecided := int((data.examples.learnable & ~data.scorable).sum()):
        notes.append(
            f"{undecided} examples have votes but no label: they may be learnt from, but not scored."
        )
    if tested.filtered_out is not None and len(tested.filtered_out):
        notes.append(
            f"In {len(tested.filtered_out)} examples no frame passes the recipe's filter. They are not "
            "learnt from, and are scored on all their frames."
        )
    return RunRecord(
        model=model,
        data=data.url,
        data_identity=data.identity,
        classes=scored,
        protocol="transfer" if other else data.protocol,
        parts=folds,
        listed=len(held_out(tested, required=False)) + rejected,
        test_data=other.url if other else None,
        test_identity=other.identity if other else None,
        notes=notes,
        kind=targets.kind,
    )

"""TensorBoard logs. An object store can't append, so each epoch is a small file of its own."""

import io
import time
from dataclasses import asdict

from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

from schemas import storage
from training.results.folder import RunFolder
from training.results.records import Epoch


def log_epoch(folder: RunFolder, fold: str, epoch: Epoch) -> None:
    event = Event(wall_time=time.time(), step=epoch.epoch)
    for name, value in asdict(epoch).items():
        if name != "epoch" and value is not None:
            event.summary.value.add(tag=name, simple_value=value)
    buffer = io.BytesIO()
    writer = RecordWriter(buffer)
    for record in (Event(wall_time=event.wall_time, file_version="brain.Event:2"), event):
        writer.write(record.SerializeToString())
    storage.write(
        folder.file(fold, "tensorboard", f"events.out.tfevents.{epoch.epoch:06d}"), buffer.getvalue()
    )

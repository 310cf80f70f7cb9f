"""The columns of the index and of the rejected list."""

import pyarrow as pa

INDEX = pa.schema(
    [
        # A row a sample, in shard order. An example's rows are adjacent, ordered by role and time.
        ("key", pa.string()),
        ("example", pa.string()),
        ("source", pa.string()),  # the path, relative to the table or folder that listed it
        ("track", pa.int32()),
        ("role", pa.string()),  # "A" or "B" in a pair
        ("window", pa.int32()),
        ("subject", pa.string()),  # null where unknown, as are the next three
        ("label", pa.string()),
        ("fold", pa.int32()),
        ("split", pa.string()),  # train, validation or test
        ("group", pa.string()),  # rows linked by a subject or a file share it; no fold splits it
        ("content_hash", pa.string()),  # of the example's decoded pixels: equal for copies
        ("start", pa.float64()),  # seconds: the first and last frame of the example's range
        ("end", pa.float64()),
        ("apex", pa.int32()),
        ("frames", pa.int32()),  # in this sample
        ("frames_decoded", pa.int32()),  # in the example's range
        ("coverage", pa.float32()),  # the share of those frames in which this track was seen
        # Signs of a bad sample.
        ("confidence", pa.float32()),  # the detector's mean
        ("bridged", pa.int32()),  # frames without a detection
        ("face_size", pa.float32()),  # the median side of the box, in source pixels
        ("jump", pa.float32()),  # the greatest move between two frames, in box sides
        ("turn", pa.float32()),  # the mean of |sin(yaw)|: 0 is frontal and 1 is full profile
        ("rival", pa.bool_()),  # another person was nearly the main face
        # Where and when the face was seen, and whose it is. All are null in format 1.
        ("first_time", pa.float64()),  # seconds: the first and last frame of this sample
        ("last_time", pa.float64()),
        ("x", pa.float32()),  # the median centre of the box, in source pixels
        ("y", pa.float32()),
        ("frames_lost", pa.int32()),  # of the range, because they would not decode
        ("descriptor", pa.string()),  # the track's face template; null where the face is too small
        ("person", pa.string()),  # shared by the samples that seem, by face, to show one person
        ("stranger", pa.bool_()),  # the face doesn't seem to be the subject's
        # Pose and quality. All are null in format 1.
        ("yaw", pa.float32()),  # degrees: the median over the frames, as are the next two
        ("pitch", pa.float32()),
        ("sharpness", pa.float32()),
        ("untrusted", pa.float32()),  # the share of frames whose landmarks can't be trusted
        # Where the sample lies.
        ("shard", pa.string()),  # relative to the data set
        ("offset", pa.int64()),
        ("size", pa.int64()),
        ("checksum", pa.string()),  # XXH3-64 of the members other than JSON
        # What lets a later build reuse it.
        ("work", pa.string()),  # names the media's fingerprint, the range and the settings
        ("media", pa.string()),  # names the media's location, however the list spells it
        ("tracks_found", pa.int32()),  # in the range, less the excluded ones
        ("track_set", pa.string()),  # their numbers, as the bits of a hexadecimal number
        ("presence", pa.float64()),  # chooses the main face and a pair; see docs/tracking.md
        ("area", pa.float64()),  # of this track's boxes, summed over the range
    ]
)
"""`area` stays last. The user's own columns follow it, as text."""

REJECTED = pa.schema(
    [
        # A row for each row of the user's list that gave no sample.
        ("source", pa.string()),
        ("reason", pa.string()),  # a key of schemas.reasons.REMEDIES
        ("detail", pa.string()),
        ("example", pa.string()),
        ("subject", pa.string()),
        ("label", pa.string()),
        ("fold", pa.int32()),
        ("split", pa.string()),
        ("work", pa.string()),
    ]
)


def upgraded(index: pa.Table) -> pa.Table:
    """A stored index with nulls in the columns that were added after it was written."""
    ours = index.column_names[: index.column_names.index("area") + 1]  # The user's own columns follow.
    table = pa.table(
        [
            index[field.name] if field.name in ours else pa.nulls(index.num_rows, field.type)
            for field in INDEX
        ],
        INDEX.names,
    )
    for header in index.column_names[len(ours) :]:
        table = with_user_column(table, header, index[header])
    return table


def with_user_column(index: pa.Table, header: str, values: pa.Array) -> pa.Table:
    """`table_` is put before a name that is taken."""
    while header in index.column_names:
        header = f"table_{header}"
    return index.append_column(header, values)

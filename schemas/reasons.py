"""Why a source may give no sample, and what to do about it."""

_FILE_FAULTS = {
    "empty_file": "The file has no bytes. Copy or download it again.",
    "lfs_pointer": "The file is a git-lfs pointer, not media. Run `git lfs pull` in its repository.",
    "unreadable": "No decoder knows the file, or it is cut off. Copy it again, or convert it with ffmpeg.",
    "no_video": "The file holds no pictures, only sound or other streams. Leave it out.",
    "truncated": "The file breaks off part-way. Copy it again, or give a range that ends before the break.",
    "unsupported": "decord would misread this file. Use the default decoder.",
    "bad_depth": "The image's values are not brightnesses of a known depth. Save it with 8 or 16 bits.",
    "too_large": "The source is past a stated limit. Shrink it, or split it into ranges.",
    "bad_range": "The range lies outside the source. Correct it or its unit; an empty end means to the end.",
    "no_face": "No face was found. If the inputs are face crops already, pass --cropped.",
    "no_track": "The tracks that the row needs are not in its range. Check them against tracks.csv.",
    "excluded": "Its people were erased with --exclude. To bring one back, name them with --restore.",
}
_MACHINE_FAULTS = {
    "vanished": "The file was listed, then could not be found. Check its mount.",
    "no_access": "The system would not read the file. Check its permissions, its disk and its mount.",
    "out_of_memory": "A worker ran out of memory. Use fewer --workers, or give them more memory.",
    "crashed": "The decoder crashed twice on this file. Convert it with ffmpeg.",
    "stalled": "The decoder gave no frame for a minute. Convert it with ffmpeg.",
}

MAY_PASS = frozenset(_MACHINE_FAULTS)
"""The reasons that prove nothing about the file, so a build never remembers them."""

REMEDIES = _FILE_FAULTS | {
    reason: f"{remedy} Each build tries it again." for reason, remedy in _MACHINE_FAULTS.items()
}

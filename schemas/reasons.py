"""Why a source may give no sample, and what to do about it."""

REMEDIES = {
    "empty_file": "The file has no bytes. Copy or download it again.",
    "lfs_pointer": "The file is a git-lfs pointer, not media. Run `git lfs pull` in its repository.",
    "unreadable": "No decoder knows the file, or it is cut off. Copy it again, or convert it with ffmpeg.",
    "no_video": "The file holds no pictures, only sound or other streams. Leave it out.",
    "truncated": "The file breaks off part-way. Copy it again, or give a range that ends before the break.",
    "unsupported": "decord would misread this file. Use the default decoder.",
    "too_large": "The source is past a stated limit. Shrink it, or split it into ranges.",
    "bad_range": "The range lies outside the source. Correct it in the table.",
    "no_face": "No face was found. If the inputs are face crops already, pass --cropped.",
    "no_track": "The tracks that the row needs are not in its range. Check them against tracks.csv.",
    "vanished": "The file was listed, then could not be found. Each build tries it again.",
    "crashed": "The decoder crashed twice on this file. Convert it with ffmpeg. Each build tries it again.",
    "stalled": "The decoder gave no frame for a minute. Convert it with ffmpeg. Each build tries it again.",
}

"""Decoding: videos, images and folders of frames, as upright frames."""

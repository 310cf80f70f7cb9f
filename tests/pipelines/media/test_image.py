import numpy as np
import pytest
from PIL import Image

from pipelines.media.image import read_image
from pipelines.rejection import Rejected

GREY = np.add.outer(np.arange(0, 128, 4), np.arange(0, 96, 2)).astype(np.uint8)


def test_the_exif_turn_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert np.abs(read_image(str(tmp_path / "a.jpg")).astype(int) - GREY).max() <= 2


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_16_bits_are_scaled_not_clipped(tmp_path, name):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / name)
    assert np.array_equal(read_image(str(tmp_path / name)), GREY)


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "a.png"), ("LA", "a.png"), ("CMYK", "a.tif"), ("RGB", "a.bmp")]
)
def test_other_modes_become_rgb(tmp_path, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    assert np.array_equal(read_image(str(tmp_path / name)), np.dstack([GREY] * 3))


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (9, 99, 9, 0)).save(tmp_path / "a.png")
    assert (read_image(str(tmp_path / "a.png")) == 255).all()


def test_cut_foreign_and_huge_files_are_rejected(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8)).save(path)
    cases = {
        "truncated": path.read_bytes()[:2000],
        "unreadable": b"<html>",
        "too_large": b"P5 13000 13000 255\n",
    }
    for reason, data in cases.items():
        path.write_bytes(data)
        with pytest.raises(Rejected, match=reason):
            read_image(str(path))

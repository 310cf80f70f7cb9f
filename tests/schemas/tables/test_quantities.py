import pytest

from schemas.errors import InputError
from schemas.tables.quantities import Quantities
from schemas.tables.reading import Table


def read(kind, cells, separator=","):
    table = Table("t.csv", {"x": "x"}, {"x": cells}, range(2, len(cells) + 2), separator)
    numbers = Quantities(table, ["x"])
    return [getattr(numbers, kind)(row, "x") for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        "75.5",
        "75,5",
        "75.5 s",
        "1:15.5",
        "00:01:15,500",
        "12:01:15.5 AM",
        "1899-12-31 00:01:15.500000",
        "7.55e1",
        "７５．５",
    ],
)
def test_ways_to_write_a_time(text):
    assert read("seconds", [text]) == [75.5]


def test_plain_cells_settle_doubtful_ones():
    assert read("seconds", ["0,5", "1,250", "1.200,5"]) == [0.5, 1.25, 1200.5]
    assert read("seconds", ["1,250"], ";") == read("seconds", ["1.250"]) == [1.25]
    assert read("whole", ["5", "12.000", "1,046", "1 200", "7.0", "/"]) == [5, 12000, 1046, 1200, 7, None]
    assert read("whole", ["5.000", "12.000"]) == [5, 12]


@pytest.mark.parametrize("cells", [["0.5", "1,250"], ["0,5", "1.250"], ["1", "1,250"]])
def test_a_doubtful_number_is_refused(cells):
    with pytest.raises(InputError, match=r"row 3.*may be 1\.2500 or 1250"):
        read("seconds", cells)


@pytest.mark.parametrize(
    "text", ["-1", "inf", "soon", "0:01:15:12", "1:75", "2024-03-01 00:00:05", "#REF!", "1_0"]
)
def test_what_is_no_time_is_refused_with_its_row(text):
    with pytest.raises(InputError, match="row 2"):
        read("seconds", [text])

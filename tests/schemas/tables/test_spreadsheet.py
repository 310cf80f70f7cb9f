import csv
import io

from schemas.tables.reading import read_table
from schemas.tables.spreadsheet import csv_bytes

TEXTS = ["=1+1", "+x", "-x", "@SUM(A1)", "'=quoted", "'plain", 'a,"b"', "高兴"]


def test_no_text_starts_a_formula_and_numbers_stay_numbers():
    rows = list(csv.reader(io.StringIO(csv_bytes(["=name", "x"], [(text, -1.5) for text in TEXTS]).decode())))
    assert not any(name.startswith(("=", "+", "-", "@")) for name, _ in rows)
    assert {number for _, number in rows[1:]} == {"-1.5"}


def test_the_table_reader_gives_the_text_back(tmp_path):
    (tmp_path / "t.csv").write_bytes(csv_bytes(["name", "x"], [(text, None) for text in TEXTS]))
    assert [row.text("name") for row in read_table(tmp_path / "t.csv", {"name": ()}).rows] == TEXTS

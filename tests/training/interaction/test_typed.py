import pytest

from schemas.errors import InputError
from training.interaction.typed import read_typed


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "typed.csv").write_text(text)
        return read_typed(str(tmp_path / "typed.csv"))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "label,subject,expressions_a,expressions_b\nsharing,1,happiness sadness neutral,anger - fear\n",
        'Study 2\n\nPattern;Subject;A;B\nSharing ;01;Happy, sad, Neutral;"ANG;?;FEA"\n',
        "label,subject,sequence_a,sequence_b\nsharing,1,\"['happy', 'sad', 'neutral']\",angry > - > fear\n",
        "label,subject,A1,B1,A2,B2,A3,B3,A4,B4\nsharing,1,happy,angry,sad,,neutral,fear,,\n",
    ],
)
def test_ways_of_typing_a_clip(read, text):
    (clip,) = read(text)
    assert (clip.label, clip.subject, clip.expressions.tolist()) == ("sharing", "1", [[3, 4, 6], [0, -1, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,a,b\nx,happy sad,happy\n", "row 2: A has 2 expressions and B has 1"),
        ("label,a,b\nx,sad,sad\nx,hapy,sad\n", "row 3: 'hapy' is no expression"),
        ("label,a,b\nx,1 2,3 4\n", "row 2: '1' is no expression"),
        ("label,a,b\nx,,\n", "row 2: it has 0 slices"),
        ("label,a,b\nx,sad,-\n", "row 2: B is never seen"),
        ("example,a,b\n7,sad,sad\n7,sad,sad\n", "row 3: example 7 is in a row above"),
        ("path,label\na.mp4,x\n", "no columns expressions_a"),
    ],
)
def test_a_mistake_gets_a_message(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)

import pytest
import yaml

from soba_agent.errors import InputError
from soba_agent.inputs import read_text, read_yaml, text, yaml_file


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


@pytest.fixture(params=[yaml_file._LOADER, yaml.SafeLoader], ids=["default", "pure"])
def either_parser(request, monkeypatch):
    monkeypatch.setattr(yaml_file, "_LOADER", request.param)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "content", ["", "€5", "½ ±", "«à» ñ É", "~{ab~}", "¿Cuántos años?\n“8,4 °C” — Zürich\n"]
)
def test_text_reads_the_same_however_it_was_saved(saved, content, encoding):
    assert read_text(saved(content.replace("\n", "\r\n").encode(encoding))) == content


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("cp1251", "Газпром,столица,Москва,Казань"),
        ("cp1251", "Acme,seat,Boston,Москва"),
        ("koi8-r", "Газпром,столица,Москва,Казань"),
        ("cp1253", "Ελλάδα,πρωτεύουσα,Ναύπλιο,Αθήνα"),
        ("cp1255", "חברה,עיר,חיפה,ירושלים"),
        ("cp1256", "شركة,مدينة,القاهرة,الرياض"),
        ("shift_jis", "トヨタ,本社,東京,名古屋"),
        ("gbk", "华为,总部,深圳,北京"),
        ("cp949", "삼성,본사,서울,수원"),
        ("cp1252", "Thomas à Becket,seat,London,Canterbury"),
        ("cp1252", "Compañía,sede,Málaga,Córdoba"),
        ("cp1250", "Huta Śląska,siedziba,Łódź,Gdańsk"),
        ("cp1250", "Škoda,sídlo,Plzeň,Mladá Boleslav"),
        ("cp1254", "Şirket,merkez,İstanbul,Eskişehir"),
        ("mac_roman", "Nestlé,siège,Genève,Zürich"),
        ("big5", "華為,總部,深圳,北京"),
        ("utf-16-le", "Nestlé,seat,Cham,Vevey"),
    ],
)
def test_one_row_is_enough_to_tell_the_encoding(saved, encoding, row):
    content = f"entity,attribute,old_value,new_value\n{row}\n"
    assert read_text(saved(content.encode(encoding))) == content


def test_what_is_not_a_text_file_is_refused(saved, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(InputError, match="a folder"):
        read_text(tmp_path)
    for data in (b"PK\x03\x04\x14\x00\x00\x00\x08", "cut off".encode("utf-16")[:-1]):
        with pytest.raises(InputError, match="not a text file"):
            read_text(saved(data))
    monkeypatch.setattr(text, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(saved("x" * 11))


@pytest.mark.usefixtures("either_parser")
def test_only_numbers_booleans_and_null_are_typed(saved):
    path = saved("1: [no, on, 007, 2026-01-02, 12:30, 1e-3, -4, '4', !!str 5, True, null]")
    words = ["no", "on", "007", "2026-01-02", "12:30"]
    assert read_yaml(path) == {"1": [*words, 0.001, -4, "4", "5", True, None]}
    assert read_yaml(path, as_text=True) == {"1": [*words, "1e-3", "-4", "4", "5", "True", "null"]}
    assert read_yaml(saved("# nothing\n---\n")) is None


def test_anchors_and_merges_work(saved):
    path = saved("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\nc: *a\n---\n")
    assert read_yaml(path) == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}, "c": {"x": 1, "y": 2}}


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"line 3, column 1: duplicate key 'a' \(see line 1\)"),
        ("a: b: c", "line 1, column 5.*in quotes"),
        ("a:\n\tb: 1", "line 2.*not tabs"),
        ("a: 'open\nb: 1", "starts on line 1"),
        ('a: "C:\\Users"', "single quotes"),
        ("a: {{ exchange }}", "in quotes"),
        ("a: !!python/name:math.pi", "tags are not supported"),
        ("a: &a [*a]", "unknown alias"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: \x7f", "control character"),
        pytest.param("[" * 40 + "]" * 40, "32 levels", id="deep"),
        pytest.param("[" * 100_000, "nest", id="endless"),
    ],
)
def test_bad_yaml_is_refused_with_place_and_cause(saved, content, message):
    with pytest.raises(InputError, match=rf"file\.yaml.*{message}"):
        read_yaml(saved(content))


@pytest.mark.parametrize("seed", ["x", "x" * 100_000], ids=["many", "long"])
@pytest.mark.slow
def test_aliases_count_at_their_expanded_size(saved, seed):
    levels = [f"n{n + 1}: &n{n + 1} [{f'*n{n}, ' * 9}]" for n in range(12)]
    with pytest.raises(InputError, match="with aliases expanded"):
        read_yaml(saved("\n".join([f"n0: &n0 {seed}", *levels])))


def test_a_syntax_error_does_not_quote_the_line(saved):
    with pytest.raises(InputError) as refusal:
        read_yaml(saved("api_key: hush-hush: x"))
    assert "hush" not in str(refusal.value)

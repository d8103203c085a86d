"""Settings from flags, the environment and files, under our names and those of Pallas."""

import json
import os

import pytest

from support import byte_writer, long_traces, raw_text
from support.builder import Builder
from support.program import run

DEFAULTS = {"max_error_ns": 0, "compression": "zstd", "zstd_level": 5, "encoding": "entropy", "max_loop_length": 100}
PALLAS_INSTALLED = """compressionAlgorithm=ZSTD
encodingAlgorithm=None
loopFindingAlgorithm=BasicTruncated
maxLoopLength=100
zstdCompressionLevel=5
timestampStorageAlgorithm=Delta
"""


def environment(**variables):
    return os.environ | {name: str(value) for name, value in variables.items()}


def config(*arguments, status=0, **variables):
    return run("config", *arguments, status=status, env=environment(**variables))


def settings(*arguments, **variables):
    shown = json.loads(config("--json", *arguments, **variables).stdout)
    assert shown["schema_version"] == 1
    return shown["settings"]


def changes(*arguments, **variables):
    values = {name: setting["value"] for name, setting in settings(*arguments, **variables).items()}
    return dict(values.items() - DEFAULTS.items())


@pytest.fixture
def file(fresh):
    def file(content):
        (path := fresh()).write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


def test_the_defaults(file):
    nowhere = {"source": "default", "name": None, "file": None, "line": None}
    assert settings() == {name: {"value": value} | nowhere for name, value in DEFAULTS.items()}
    assert changes(PALLAS_CONFIG_PATH=file(PALLAS_INSTALLED), TRACEMILL_MAX_ERROR="") == {}
    assert config(PALLAS_CONFIG_PATH=file(PALLAS_INSTALLED)).stderr == ""


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("max-error", "1.5us", {"max_error_ns": 1500}),
        ("compression", "none", {"compression": "none", "encoding": "bits"}),
        ("zstd-level", "19", {"zstd_level": 19}),
        ("encoding", "bytes", {"encoding": "bytes"}),
        ("max-loop-length", "0", {"max_loop_length": 0}),
    ],
)
def test_each_setting_has_a_flag_a_variable_and_a_key(file, name, text, expected):
    assert changes(f"--{name}", text) == expected
    assert changes(**{f"TRACEMILL_{name.upper().replace('-', '_')}": text}) == expected
    assert changes("--config", file(f"{name} = {text}\n")) == expected


def test_precedence_and_origins(file):
    ours, pallas = file("# mine\nzstd-level = 4\nzstdCompressionLevel = 9\n"), file("zstdCompressionLevel=2\n")
    steps = [
        ([], {"PALLAS_CONFIG_PATH": pallas}, (2, "file", "zstdCompressionLevel", str(pallas), 1)),
        ([], {"TRACEMILL_CONFIG": ours}, (4, "file", "zstd-level", str(ours), 2)),
        ([], {"PALLAS_ZSTD_LVL": 6}, (6, "environment", "PALLAS_ZSTD_LVL", None, None)),
        ([], {"TRACEMILL_ZSTD_LEVEL": 7}, (7, "environment", "TRACEMILL_ZSTD_LEVEL", None, None)),
        (["--zstd-level", 8], {}, (8, "flag", "--zstd-level", None, None)),
    ]
    variables = {}
    for flags, more, expected in steps:
        variables |= more
        assert tuple(settings(*flags, **variables)["zstd_level"].values()) == expected


def test_which_file_is_read(tmp_path, file):
    for folder, level in (("home/.config", 1), ("xdg", 2)):
        (tmp_path / folder / "tracemill").mkdir(parents=True)
        (tmp_path / folder / "tracemill" / "config").write_text(f"zstd-level = {level}\n")
    variables = {"HOME": tmp_path / "home", "XDG_CONFIG_HOME": ""}
    assert changes(**variables) == {"zstd_level": 1}
    variables["XDG_CONFIG_HOME"] = tmp_path / "xdg"
    assert changes(**variables) == {"zstd_level": 2}
    variables["TRACEMILL_CONFIG"] = file("max-loop-length = 3")
    assert changes(**variables) == {"max_loop_length": 3}
    assert changes("--config", os.devnull, **variables) == {}


def test_the_text_names_each_origin_and_is_a_file_of_settings(file):
    pallas = file("\ncompressionAlgorithm=Histogram\n")
    variables = {"PALLAS_CONFIG_PATH": pallas, "PALLAS_LOOP_LENGTH": 7}
    text = config("--max-error", "2000us", **variables).text
    assert text.splitlines() == [
        "max-error       = 2ms      # --max-error",
        f"compression     = none     # compressionAlgorithm in {pallas}, line 2",
        "zstd-level      = 5        # default",
        "encoding        = entropy  # default",
        "max-loop-length = 7        # PALLAS_LOOP_LENGTH",
    ]
    assert changes("--config", file(text)) == changes("--max-error", "2ms", **variables)


PALLAS_VARIABLES = {
    "compressionAlgorithm": "PALLAS_COMPRESSION",
    "encodingAlgorithm": "PALLAS_ENCODING",
    "loopFindingAlgorithm": "PALLAS_LOOP_FINDING",
    "maxLoopLength": "PALLAS_LOOP_LENGTH",
    "zstdCompressionLevel": "PALLAS_ZSTD_LVL",
    "timestampStorageAlgorithm": "PALLAS_TIMESTAMP_STORAGE",
}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("compressionAlgorithm=None encodingAlgorithm=None", {"compression": "none", "encoding": "bits"}),
        ("compressionAlgorithm=None encodingAlgorithm=Masking", {"compression": "none", "encoding": "bytes"}),
        ("compressionAlgorithm=ZSTD", {}),
        ("compressionAlgorithm=SZ", {"max_error_ns": 1000}),
        ("compressionAlgorithm=ZFP", {"max_error_ns": 1000}),
        ("compressionAlgorithm=ZSTD_Histogram", {"max_error_ns": 1000}),
        ("compressionAlgorithm=Histogram", {"max_error_ns": 1000, "compression": "none"}),
        ("encodingAlgorithm=Masking", {"encoding": "bytes"}),
        ("encodingAlgorithm=LeadingZeroes", {"encoding": "bits"}),
        ("loopFindingAlgorithm=None maxLoopLength=7", {"max_loop_length": 0}),
        ("loopFindingAlgorithm=Basic maxLoopLength=7", {"max_loop_length": 65536}),
        ("loopFindingAlgorithm=BasicTruncated maxLoopLength=7", {"max_loop_length": 7}),
        ("maxLoopLength=1000000", {"max_loop_length": 65536}),
        ("zstdCompressionLevel=0", {"zstd_level": 3}),
        ("timestampStorageAlgorithm=Timestamp", {}),
    ],
)
def test_what_the_values_of_pallas_mean(file, lines, expected):
    path = file(lines.replace(" ", "\n"))
    variables = {PALLAS_VARIABLES[key]: value for key, value in (line.split("=") for line in lines.split())}
    assert changes(PALLAS_CONFIG_PATH=path) == changes("--config", path) == changes(**variables) == expected
    assert len(config(**variables).warnings) == ("max_error_ns" in expected)


def test_our_settings_overrule_what_those_of_pallas_imply(file):
    assert changes("--max-error", "5us", PALLAS_COMPRESSION="SZ") == {"max_error_ns": 5000}
    assert changes("--config", file("max-error = 0"), PALLAS_COMPRESSION="SZ") == {}
    assert changes("--compression", "zstd", PALLAS_COMPRESSION="Histogram") == {}
    assert changes(TRACEMILL_MAX_LOOP_LENGTH=7, PALLAS_LOOP_FINDING="None") == {"max_loop_length": 7}
    assert changes("--config", file("max-loop-length = 7"), PALLAS_LOOP_FINDING="None") == {"max_loop_length": 0}


def test_a_level_that_a_weaker_setting_makes_idle_is_warned_about():
    (warning,) = config("--zstd-level", 9, PALLAS_COMPRESSION="None").warnings
    assert warning.startswith("--zstd-level")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffmax-error=2us\r\nencoding=bits\r\n",
        "max-error=2us\rencoding=bits",
        "\n# a = b\n  ; too\n\tmax-error \t=  2 us  # why\n\nencoding = bits;\n",
        "max-error = \"2\u00b5s\"\n'encoding' = 'bits' # why\n",
        "MAX_ERROR=\u00a02US\nEncodingalgorithm=leadingzeroes\n",
        "max-error=1s\nencoding=bits\nmax-error=2us\n",
    ],
)
def test_files_as_people_type_and_save_them(file, content):
    assert changes("--config", file(content)) == {"max_error_ns": 2000, "encoding": "bits"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\r\n\r\nmax-error = 5", "line 3: max-error takes a time with a unit (ns, us, ms, s, min or h), such as 1us"),
        ("max-error = 1,5us", 'not "1,5us"'),
        ("max-error = -1us", 'not "-1us"'),
        ("zstd-level =", 'line 1: zstd-level takes a whole number from 1 to 22, not ""'),
        ("compressionAlgorithm=LZ4", "line 1: compressionAlgorithm takes None|ZSTD|"),
        ("\nmax-eror = 1us", 'line 2: unknown setting "max-eror"'),
        ("max-error: 1us", "line 1: expected KEY = VALUE"),
        ("max-error = 1us".encode("utf-16"), "UTF-16"),
        pytest.param("#" * 2**20, "too large", id="large"),
    ],
)
def test_a_wrong_file_is_a_failure_that_names_the_cause(file, content, cause):
    path = file(content)
    (error,) = config("--config", path, status=1).errors
    assert error.startswith(f"{path}: ")
    assert cause in error


def test_an_unknown_key_in_the_file_of_pallas_is_only_a_warning(file):
    (warning,) = config(PALLAS_CONFIG_PATH=file("maxLoopLength=3\nnewThing=1\n")).warnings
    assert 'line 2: unknown setting "newThing"' in warning


def test_wrong_flags_variables_and_paths(tmp_path):
    for flag, text in [("--max-error", "1"), ("--zstd-level", 0), ("--max-loop-length", 65537), ("--config", "")]:
        assert config(flag, text, status=2).errors[0].startswith(f"{flag} takes")
    assert config(status=1, PALLAS_ENCODING="x").errors[0].startswith("PALLAS_ENCODING takes")
    assert "absent: cannot open" in config(status=1, TRACEMILL_CONFIG=tmp_path / "absent").errors[0]
    assert "cannot read" in config(status=1, PALLAS_CONFIG_PATH=tmp_path).errors[0]


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    return long_traces.repeated(tmp_path_factory.mktemp("trace"), locations=1, events=20_000)[0]


@pytest.mark.parametrize("name", ["out.otf2", "out.csv"])
def test_other_formats_take_no_notice_of_the_settings(tmp_path, anchor, name):
    variables = environment(PALLAS_COMPRESSION="SZ", TRACEMILL_ZSTD_LEVEL="wrong")
    assert run("convert", anchor, "-o", tmp_path / name, env=variables).stderr == ""


class TestEffects:
    @pytest.fixture
    def write(self, fresh, anchor):
        def write(*arguments, trace=anchor, **variables):
            out = fresh() / "out.tmill"
            return out, run("convert", trace, "-o", out, *arguments, env=environment(**variables))

        return write

    @staticmethod
    def events(trace):
        return raw_text.parse_events(run("print", trace, "--raw").stdout)[0].events

    def test_each_lossless_choice_gives_its_own_size_and_the_same_events(self, anchor, write):
        choices = [
            {"PALLAS_ZSTD_LVL": 19},
            {"PALLAS_ZSTD_LVL": 1},
            {"PALLAS_ENCODING": "LeadingZeroes"},
            {"PALLAS_COMPRESSION": "None"},
            {"PALLAS_COMPRESSION": "None", "PALLAS_ENCODING": "Masking"},
        ]
        files = [write(**variables)[0] for variables in choices]
        sizes = [file.stat().st_size for file in files]
        assert sizes == sorted(set(sizes))
        assert {run("print", file, "--raw").stdout for file in files} == {run("print", anchor, "--raw").stdout}

    def test_loops_are_found_up_to_the_length(self, fresh, write):
        trace = Builder()
        trace.location().play(" ".join(f"+f{i} -f{i}" for i in range(150)), step=0)
        trace.streams[0].extend(trace.streams[0].events * 20)
        loops = byte_writer.write(trace, fresh())
        none, short, any_length = (
            write("--compression", "none", trace=loops, PALLAS_LOOP_FINDING=name)[0].stat().st_size
            for name in ("None", "BasicTruncated", "Basic")
        )
        assert any_length < min(none, short)

    def test_a_lossy_choice_of_pallas_keeps_the_bound_and_is_warned_about(self, anchor, write):
        lossy, result = write(PALLAS_COMPRESSION="SZ")
        asked, flagged = write("--max-error", "1us")
        assert (len(result.warnings), flagged.warnings) == (1, ["--max-error: this makes the output lossy"])
        assert result.warnings[0].startswith("PALLAS_COMPRESSION: this choice is lossy")
        assert lossy.read_bytes() == asked.read_bytes()
        assert lossy.stat().st_size < write()[0].stat().st_size
        pairs = list(zip(self.events(lossy), self.events(anchor), strict=True))
        assert all(new[1] == old[1] for new, old in pairs)
        assert 0 < max(abs(new[0] - old[0]) for new, old in pairs) <= 1000

    def test_a_tmill_file_is_recompressed(self, write):
        plain = write("--compression", "none")[0]
        assert write(trace=plain)[0].stat().st_size < plain.stat().st_size

import pytest

from instability.book.parameter_page import reference_page
from instability.errors import InputError
from instability.study.notebook import given_parameters
from instability.study.params import profile_names
from instability_sections.contents import CONTENTS, load_params
from instability_sections.notebook import open_study


@pytest.mark.parametrize("written", ["25,50", "50, 25", "[25,50]", "(25, 50)", [25, "50"], (25.0, 50)])
def test_lists_as_papermill_passes_them(written):
    assert load_params(overrides={"dims": written}).dims == (25, 50)


def test_scalars_as_papermill_passes_them():
    params = load_params(
        overrides={"dims": 25, "cbow_sample": "1e-4", "lowercase": "false", "vocabulary": "2e4"}
    )
    assert (params.dims, params.cbow_sample, params.lowercase, params.vocabulary) == (
        (25,),
        1e-4,
        False,
        20_000,
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"alhpa": 2}, "no parameter 'alhpa'. The nearest is 'alpha'"),
        ({"alpha": -1}, "alpha cannot be -1.* nearest valid value is 0"),
        ({"alpha": "nan"}, "alpha cannot be 'nan'"),
        ({"k": 2.5}, "k cannot be 2.5"),
        ({"k": True}, "k cannot be True"),
        ({"k": 5000}, "k holds 5000.* nearest valid value is 1000"),
        ({"dims": "25,x"}, "dims cannot be 'x'"),
        ({"dims": "25,25"}, "lists 25 twice"),
        ({"dims": []}, "dims .* at least one"),
        ({"dims": 20_000}, "vocabulary is 10000, but must be more than dims"),
        ({"bits": 20}, "bits cannot be 20"),
        ({"algorithms": "cbow,glvoe"}, "nearest valid value is 'glove'"),
        ({"device": "gpu"}, "device cannot be 'gpu'"),
        ({"old_fraction": 95}, "nearest valid value is 1"),
        ({"old_corpus": "a", "old_fraction": 0.5}, "not both"),
        ({"profile": "quik"}, "nearest is 'quick'"),
    ],
)
def test_bad_values_name_the_key_and_the_nearest_valid_one(overrides, message):
    with pytest.raises(InputError, match=message):
        load_params(overrides=overrides)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("k: 1\nk: 2\n", "line 2: k is set twice"),
        ("dims: [25\n", "line 2"),
        ("- 1\n", "key: value"),
        ("params_version: 2\n", "newer release"),
        ("profile: mine.yml\n", "names itself"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, message):
    (tmp_path / "mine.yml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_params(tmp_path / "mine.yml")


def test_a_file_extends_a_profile_and_anchors_its_paths(tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "own.csv").touch()
    content = "\ufeffprofile: reference\r\ncorpus: text\r\ntasks: [mr, own.csv]\r\ncbow_sample: 1e-5\r\n"
    (tmp_path / "mine.yml").write_bytes(content.encode())
    params = load_params(tmp_path / "mine.yml")
    assert (params.name, params.vocabulary, params.cbow_sample) == ("mine", 100_000, 1e-5)
    assert (params.corpus, params.old_corpus) == ((str(tmp_path / "text"),), ())
    assert params.tasks == ("mr", str(tmp_path / "own.csv"))


def test_a_users_corpus_is_used_whole():
    assert load_params().corpus_share < load_params(overrides={"corpus": "mine.txt"}).corpus_share == 1


def test_a_profile_loads_by_name_and_by_path(request):
    for name in profile_names():
        by_path = load_params(request.config.rootpath / "params" / f"{name}.yml")
        assert by_path.model_dump(exclude={"profile"}) == load_params(name).model_dump(exclude={"profile"})


def test_the_reference_explains_every_key():
    page = reference_page(CONTENTS)
    rows = [line for line in page.splitlines() if line.startswith("|")]
    for key, field in CONTENTS.params.model_fields.items():
        assert any(key in row and " ".join(field.description.split()) in row for row in rows), key


def test_the_checkouts_reference_is_current(request):
    stored = (request.config.rootpath / "book" / "guide" / "parameters.md").read_text(encoding="utf-8")
    assert stored == reference_page(CONTENTS), "run: python results/parameters.py"


def test_only_the_latest_parameters_cells_count():
    own = "# Parameters. None keeps\nalpha = None\nk = 7"
    history = ["", "# Parameters. Old\ntypo = 1", own, "# Parameters\nalhpa = 2\n", "dims = 3"]
    namespace = {"In": history, "typo": 1, "alpha": None, "k": 7, "alhpa": 2, "dims": 3}
    assert given_parameters(namespace) == {"k": 7, "alhpa": 2}


def test_a_path_that_is_not_beside_the_file_is_left_for_the_data_folder(tmp_path):
    (tmp_path / "mine.yml").write_text("corpus: elsewhere.txt\n")
    assert load_params(tmp_path / "mine.yml").corpus == ("elsewhere.txt",)


def test_a_params_file_with_the_withdrawn_forecasts_key_opens_with_its_other_values(tmp_path):
    path = tmp_path / "mine.yml"
    path.write_text("params_version: 1\nforecast_runs: 3\ndims: [25]\n")
    assert load_params(path).differences(load_params("quick")) == ["dims"]
    # papermill's -f passes the file's keys one by one.
    cell = {"params_version": 1, "forecast_runs": 3, "dims": [25]}
    source = "# Parameters\n" + "\n".join(f"{name} = {value}" for name, value in cell.items())
    assert open_study({"In": [source], **cell}, "theory").params.dims == (25,)


@pytest.mark.parametrize("key", ["compare_query_prompts", "compare_document_prompts"])
def test_a_prompt_keeps_its_spaces_and_commas(key):
    for given, prompts in {
        "query: ,query: ": ("query: ", "query: "),
        ",[Q] ": ("", "[Q] "),
        '["", "Given a claim, find: "]': ("", "Given a claim, find: "),
        "'a, b: ', 'c: '": ("a, b: ", "c: "),
    }.items():
        assert getattr(load_params("quick", {key: given}), key) == prompts
    for unclear in ("Given a claim, find: ", "[a: ,b: ]", "'a: ',b: "):
        with pytest.raises(InputError, match="unclear where a prompt ends"):
            load_params("quick", {key: unclear})
    for curly in ("‘[“”,“query: “]’", "[“a: ”, “b: ”]", ",“query: ”"):
        with pytest.raises(InputError, match="curly quotation marks"):
            load_params("quick", {key: curly})

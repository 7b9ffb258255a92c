"""Every name that the manual of 0.1.0 gave to users still works. Add to these lists at a release; never take away."""

import dataclasses
import inspect
import pkgutil
import re

import numpy as np
import pytest

import viewfill
from viewfill.cli import main
from viewfill.options import Options
from viewfill.web import forms

each = pytest.mark.parametrize

# Each name, with the parameters that a caller may give by position, in their order.
PYTHON = {
    "fill": "image mask references",
    "clean": "image references keep",
    "extend": "image references left right top bottom",
    "texture": "sample size tile",
    "align": "image reference mask",
    "api.load_scene": "image references options",
    "api.fill_scene": "scene mask options",
    "Result.save": "self path quality strip_metadata overwrite",
    "Result.encode": "self kind",
    "Result.losses": "self kind",
    "Result.encode_report": "self kind",
    "Result.summary": "self",
    "Result.remarks": "self",
    "Result.layer": "self",
    "Result.encode_mask": "self",
    "Result.encode_layer": "self",
    "batch.Job": "photo",
    "batch.Folders": "photos output masks references",
    "batch.Folders.jobs": "self",
    "batch.Folders.library": "self",
    "batch.Workforce": "workers",
    "batch.read_jobs": "",
    "batch.run_batch": "jobs",
    "mrf.Problem": "unary edges pairwise alike",
    "mrf.Problem.energy": "self labels",
    "mrf.Solution": "",
    "mrf.solve": "problem",
    "patches.complete": "",
    "patches.grow_texture": "",
    "evaluation.dataset.Truth": "",
    "training.presets.Preset": "",
    "training.runner.train": "",
}
OPTIONS = """method effort seed patch_size depth polish refine focal weights progress hole box mask_color
    color_tolerance grow with_shadow crowded avoid prefer points max_synthesised quality strip_metadata"""

HOLE = "--hole --box --mask-color --color-tolerance --grow"
GUIDES = "--avoid --prefer --points --crowded"
SYNTHESIS = "--effort --patch-size --seed"
METHOD = f"{SYNTHESIS} --method --depth --no-polish --refine --focal --weights --max-synthesised"
WRITING = "--output -o --quality --strip-metadata --overwrite --quiet"
OUTPUT = f"{WRITING} --save-mask --save-layer --report"
FLAGS = {
    "demo": "--output -o --quiet",
    "fill": f"--mask -m --with-shadow {HOLE} {GUIDES} {METHOD} {OUTPUT}",
    "clean": f"--keep --hole --grow {GUIDES} {METHOD} {OUTPUT}",
    "extend": f"--left --right --top --bottom {GUIDES} {METHOD} {OUTPUT}",
    "texture": f"--size --tile {SYNTHESIS} {OUTPUT}",
    "align": f"--mask -m {HOLE} {GUIDES} {METHOD} {OUTPUT}",
    "batch": f"""--masks -m --references --with-shadow {HOLE} {GUIDES} {METHOD} {WRITING} --workers --scheduler
        --threads --timeout --retries""",
    "ui": "--port --host --token --no-browser",
    "dataset": """--output -o --workers --quiet --gap --per-scene --min-overlap --max-overlap --size --test-share
        --masks --no-stereo --rendered --textures --seed""",
    "train": """--output -o --preset --stage --steps --depth --backbone --trunk --fills --onnx --workers
        --checkpoint-seconds --seed --quiet""",
    "eval": f"--table --also --results --lpips --every --json --html --write-inputs --quiet {METHOD}",
}

JOB_FIELDS = "output format quality strip_metadata effort seed patch_size"
SCENE_FIELDS = f"{JOB_FIELDS} photo references avoid prefer points crowded method polish refine focal max_synthesised"
FIELDS = {
    forms.FillForm: f"{SCENE_FIELDS} mask hole box mask_color color_tolerance grow with_shadow",
    forms.CleanForm: f"{SCENE_FIELDS} keep hole grow",
    forms.ExtendForm: f"{SCENE_FIELDS} left right top bottom",
    forms.TextureForm: f"{JOB_FIELDS} sample size tile",
}


@each("name", PYTHON)
def test_python_names(name):
    if name.startswith("training."):
        pytest.importorskip("torch")
    wanted = PYTHON[name].split()
    named = pkgutil.resolve_name(f"viewfill.{name}") if "." in name else getattr(viewfill, name)
    assert list(inspect.signature(named).parameters)[: len(wanted)] == wanted


def test_options_and_errors():
    assert set(OPTIONS.split()) <= {option.name for option in dataclasses.fields(Options)}
    assert issubclass(viewfill.InputError, ValueError) and issubclass(viewfill.OutputError, OSError)
    assert issubclass(viewfill.SynthesisLimitError, Exception)


def test_the_result_and_its_report():
    photo = np.random.default_rng(0).integers(0, 255, (40, 40, 3), np.uint8)
    result = viewfill.fill(photo, references=[photo[::-1]], box=(9, 9, 6, 6), recognise=False)
    assert {"image", "mask", "source", "confidence", "report"} <= set(dir(result))
    keys = "viewfill job photo size method filled_pixels synthesised_percent unseen_percent confidence references"
    assert set(keys.split()) <= set(result.report) and "total" in result.report["seconds"]
    keys = "number name frames percent matches geometry rim_error rejection"
    assert set(keys.split()) <= set(result.report["references"][0])


@each("command", FLAGS)
def test_flags(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert main([command, "--help"]) == 0
    listed = re.findall(r"^\W+?((?:-[-a-z]+ )+)", capsys.readouterr().out, re.MULTILINE)
    assert set(FLAGS[command].split()) <= set(" ".join(listed).split())


@each("form", FIELDS)
def test_http_fields(form):
    assert set(FIELDS[form].split()) <= set(form.model_fields)

"""The commands for 3DFill's data, training and tables."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter, validators

from viewfill.cli.flags import MethodFlags, Switch, keywords
from viewfill.cli.terminal import progress_bar, say
from viewfill.datasets.protocol import Protocol
from viewfill.errors import InputError
from viewfill.options import Method
from viewfill.runtime.outputs import check_output, write_files
from viewfill.training.presets import PRESETS, STAGES, Fills, PresetName, StageName

Output = Annotated[Path, Parameter(alias="-o")]
Count = Annotated[int, Parameter(validator=validators.Number(gte=0))]
Positive = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]


def dataset(
    *sources: Path,
    output: Output,
    protocol: Annotated[Protocol | None, Parameter(name="*", group=Group("The protocol", sort_key=1))] = None,
    workers: Count = 0,
    quiet: Switch = False,
) -> None:
    """Prepare triplets, holes and a split by scene, from footage and from rendered rooms.

    Args:
        sources: Videos, folders of frames, or folders of either, as in RealEstate10K's layout.
        output: The folder to write.
        workers: Processes that share the scenes.
        quiet: Print only errors and warnings.
    """
    from viewfill.evaluation.preparation import prepare

    with progress_bar(quiet) as progress:
        samples = prepare(sources, output, protocol or Protocol(), progress, workers)
    if not quiet:
        tests, scenes = sum(sample.split == "test" for sample in samples), {sample.scene for sample in samples}
        say(f"{output}: {len(samples) - tests} training and {tests} test samples, from {len(scenes)} scenes")


def train(
    *datasets: Path,
    output: Output,
    preset: PresetName = "cpu",
    stage: tuple[StageName, ...] = STAGES,
    steps: Positive = None,
    seconds: Positive = None,
    depth: str | None = None,
    backbone: str | None = None,
    trunk: str | None = None,
    fills: Fills = "3dfill",
    onnx: Switch = False,
    workers: Count = 0,
    resident: Switch = False,
    checkpoint_seconds: Count = 60,
    seed: Count = 0,
    quiet: Switch = False,
) -> None:
    """Train the depth head, Pose3DNet, Pose2DNet and InpaintNet, in that order. Run it again to resume.

    Args:
        datasets: Folders made by `viewfill dataset`.
        output: The folder for weights, checkpoints and TensorBoard logs. Pass it to --weights afterwards.
        preset: 'cpu' trains networks like the shipped ones, and 'gpu' larger ones. 'paper' is as published.
        stage: Train only this stage. Repeatable.
        steps: Steps in each stage, in place of the preset's epochs.
        seconds: Train for so long in all, loading included, in place of the preset's epochs.
        depth: The name or folder of a depth model to use, in place of training a head.
        backbone: The frozen vision transformer under the depth head. By default, facebook/dinov2-small.
        trunk: The name or folder of a timm VGG or ResNet for the perceptual loss. By default, the preset's.
        fills: The method whose fills InpaintNet learns to refine.
        onnx: Also export each network to ONNX, and check it against torch.
        workers: Processes that load examples.
        resident: Load each example once, and keep them all on the training device.
        checkpoint_seconds: How often to save a checkpoint.
        seed: One seed gives one run.
        quiet: Print only errors and warnings.
    """
    from viewfill.learned.extra import require_extra

    require_extra("Training")
    from viewfill.training import runner
    from viewfill.training.loop import Pace

    chosen = PRESETS[preset]
    chosen = replace(chosen, backbone=backbone or chosen.backbone, trunk=trunk or chosen.trunk, fills=fills)
    with progress_bar(quiet) as progress:
        pace = Pace(seed, steps, workers, checkpoint_seconds, progress, seconds, resident)
        written = runner.train(datasets, output, chosen, pace, stages=stage, depth=depth, onnx=onnx)
    if written and not quiet:
        say(f"{output}: wrote {', '.join(path.name for path in written)}")


def evaluate(
    cases: Path,
    /,
    *,
    table: tuple[Literal["1", "2", "3", "4", "overall", "poses"], ...] = ("1", "2", "overall"),
    also: Annotated[tuple[Literal[Method, "homography"], ...], Parameter(show_default=False)] = (),
    results: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    lpips: Path | None = None,
    suite: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    every: Positive = None,
    json: Path | None = None,
    html: Path | None = None,
    write_inputs: Path | None = None,
    method: MethodFlags | None = None,
    quiet: Switch = False,
) -> None:
    """Measure methods side by side, and print 3DFill's tables. The hole is blanked before any method sees it.

    Args:
        cases: A folder made by `viewfill dataset`, or any other with a cases.json like its own.
        table: 1: quality. 2: speed and size. 3: 3dfill's ablations. 4: its focal lengths. overall: every measure,
            over all the cases. poses: 3dfill's pose errors on rendered rooms. Repeatable.
        also: Another method beside --method. 'homography' is the usual OpenCV script. Repeatable.
        results: A folder of another tool's results, as SUITE/NAME.png. Repeatable.
        lpips: LPIPS's AlexNet weights, as .npz or .safetensors. Without them LPIPS is not measured.
        suite: Take the suites whose names end so. By default the paper's four splits, or else all. Repeatable.
        every: Take every Nth case of each suite.
        json: Write the tables, and each case's figures, to this file.
        html: Write the tables and a gallery to this file.
        write_inputs: Only write each case's blanked photo, mask and reference into this folder, for another tool.
        quiet: Print only the tables, errors and warnings.
    """
    from viewfill.evaluation import presentation, study
    from viewfill.evaluation.cases import export_inputs, read_cases

    chosen = read_cases(cases, every or 1, suite)
    if write_inputs:
        if also or results or lpips or json or html or method:
            raise InputError("Only --suite and --every apply to --write-inputs, which measures nothing. Run it alone.")
        export_inputs(chosen, write_inputs)
        return
    outputs = {path: render for path, render in ((json, presentation.as_json), (html, presentation.as_html)) if path}
    for path in outputs:
        check_output(path)
    plan = study.Plan(cases, chosen, table, keywords(method), also, results, lpips, gallery=html is not None)
    with progress_bar(quiet) as progress:
        findings = study.run(plan, progress)
    say(presentation.as_text(findings))
    write_files({path: render(findings).encode(errors="replace") for path, render in outputs.items()})

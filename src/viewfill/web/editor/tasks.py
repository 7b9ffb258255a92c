"""The slow work on a project. Each piece starts from a state, and adds its outcome to whatever the state has become."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from viewfill.errors import InputError
from viewfill.pipeline.recogniser import Recogniser
from viewfill.web.editor.fills import Fill
from viewfill.web.editor.marks import Mark
from viewfill.web.editor.messages import OtherView
from viewfill.web.editor.project import Project
from viewfill.web.editor.recording import recorded
from viewfill.web.editor.review import marks_to_redo
from viewfill.web.editor.sightings import sightings_of
from viewfill.web.editor.state import Sheet, State
from viewfill.web.editor.workbench import Slot
from viewfill.web.problems import Refusal
from viewfill.web.workers import Cancelled, Task


def align_next(project: Project) -> None:
    """Try the first reference that has not been tried against the photo."""
    bench = project.workbench
    with bench.lock:
        state = project.state
        untried = [sheet for sheet in state.references if state.pairing(sheet) not in project.rejections]
        if untried and state.photo_id is not None:
            project.rejections[state.pairing(untried[0])] = bench.rejection(state, untried[0])
            project.touch()


def prepare_selection(project: Project, task: Task) -> None:
    """Make the photo's things ready to be clicked."""
    options = project.options(task)
    if not options.recognise:
        raise InputError("Selecting needs recognition, and `viewfill ui` was started with --no-recognise.")
    project.preparation = task
    try:
        project.workbench.prepare_selection(project.state.photo.upload, options)
    finally:
        project.preparation = None


def mark_people(project: Project, task: Task) -> None:
    photo = project.state.photo
    task.progress("outlining people", 0.3)
    marks = [Mark(shape) for shape in project.workbench.selection(photo.upload).people(photo)]
    if not marks:
        raise InputError("No people were found. Click or paint what you want gone.")
    task.check()
    project.commit(lambda state: state.marked(photo.id, "hole", *marks))


def find_passers_by(project: Project, task: Task) -> None:
    bench = project.workbench
    with bench.lock:
        start = project.state
        if not start.references:
            raise InputError("Add another photo of the scene first, to show what is passing.")
        options = project.options(task)
        recogniser = Recogniser.for_job(options, "detect", "outline")
        found = bench.passers_by(start, options, recogniser)
    project.recognition_failure = recogniser.failure
    project.touch()
    sightings = sightings_of(found, project.new_id)
    task.check()
    if sightings or start.photo.sightings:
        project.commit(lambda state: state.changing(start.photo.id, sightings=sightings))


def fill(project: Project, task: Task) -> None:
    """Fill what is painted."""
    start = project.state
    photo = start.photo
    _add(project, photo, (*photo.fills, _filled(project, task, start)), photo.hole)


def fill_again(project: Project, task: Task) -> None:
    """Do the last fill over, with the references, guides and settings as they now are."""
    start = project.state
    photo = start.photo
    if not photo.fills:
        raise InputError("Nothing has been filled yet.")
    *earlier, last = photo.fills
    _add(
        project,
        photo,
        (*earlier, _filled(project, task, start.changing(photo.id, fills=tuple(earlier), hole=last.marks))),
    )


def refill(project: Project, task: Task, regions: Collection[int]) -> None:
    """Fill these regions of any earlier fills anew."""
    start = project.state
    photo = start.photo
    _add(
        project,
        photo,
        (*photo.fills, _filled(project, task, start.changing(photo.id, hole=marks_to_redo(photo, regions)))),
    )


def try_view(project: Project, task: Task, region: int, view: OtherView) -> Fill:
    """A region as one picture, or one frame of a clip, shows it. The project does not change."""
    start, bench = project.state, project.workbench
    key = _, picture, frame = region, view.picture, view.frame
    bench.trials = trials = {each: trial for each, trial in bench.trials.items() if trial[0] is start}
    if key not in trials:
        sheet = start.sheet(picture)
        if sheet is start.photo or frame >= sheet.upload.frames:
            raise Refusal(404, "There is no such reference.")
        marks = tuple(replace(mark, reference=picture, frame=frame) for mark in marks_to_redo(start.photo, [region]))
        trials[key] = start, _filled(project, task, start.changing(start.photo.id, hole=marks), [Slot(sheet, frame)])
    return trials[key][1]


def take_view(project: Project, task: Task, region: int, view: OtherView) -> None:
    """Keep what `try_view` showed."""
    photo = project.state.photo
    _add(project, photo, (*photo.fills, try_view(project, task, region, view)))


def _filled(project: Project, task: Task, state: State, slots: Sequence[Slot] | None = None) -> Fill:
    bench, options = project.workbench, project.options(task)
    if all(mark.widened for mark in state.photo.hole):  # such paint has whatever shadow it is to have
        options = replace(options, with_shadow=False)
    with bench.lock:
        slots = slots or bench.slots(state)
        made = recorded(bench.fill(state, slots, options), state, slots, project.new_id)
    task.check()
    return made


def _add(project: Project, photo: Sheet, fills: tuple[Fill, ...], used: tuple[Mark, ...] = ()) -> None:
    """Give the photo these fills, and take away the paint that they used. Paint added meanwhile stays."""

    def filled(state: State) -> State:
        now = state.sheet(photo.id)
        if now.fills != photo.fills or now.hole[: len(used)] != used:  # undone meanwhile
            raise Cancelled
        return state.changing(photo.id, fills=fills, hole=now.hole[len(used) :])

    project.commit(filled)

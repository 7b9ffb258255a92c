"""The things that a user selects with `click` and `kind`."""

from viewfill.errors import InputError
from viewfill.images import Picture, to_rgb8
from viewfill.options import Kind, Options, Point
from viewfill.recognition import Models, ModelsUnavailable, NothingThere, Selector, Thing, load_models

_INSTEAD = "give the hole with --box or --mask"


def select(photo: Picture, options: Options, models: Models | None = None) -> list[Thing]:
    """Everything of `options.kind`, and the thing at each of `options.click`, outlined at full resolution."""
    if not (options.click or options.kind):
        return []
    for x, y in options.click:
        if not (0 <= x < photo.size[0] and 0 <= y < photo.size[1]):
            raise InputError(
                f"click {x},{y} lies outside the {photo.size[0]}x{photo.size[1]} pixels of {photo.name}. "
                "Give X,Y from the top left corner."
            )
    models = models or _load_models(options)
    models.warm("detect", "outline")
    selector = Selector(to_rgb8(photo.colours), models)
    things = _of_kinds(selector, options.kind, photo.name) if options.kind else []
    for point in options.click:
        if not any(thing.holds(point) for thing in things):
            things.append(_clicked(selector, point, photo.name))
    return things


def _load_models(options: Options) -> Models:
    option = "--click" if options.click else "--kind"
    if not options.recognise:
        raise InputError(f"{option} needs recognition. Leave out --no-recognise, or {_INSTEAD}.")
    try:
        return load_models(options.models, options.progress)
    except ModelsUnavailable as error:
        raise ModelsUnavailable(f"{error}\n{option} needs them. Without them, {_INSTEAD}.") from None


def _of_kinds(selector: Selector, kinds: tuple[Kind, ...], name: str) -> list[Thing]:
    things = selector.things(kinds, exact=True, closer=True)
    if not things:
        raise InputError(f"{name}: no {' or '.join(dict.fromkeys(kinds))} was found. Use --click X,Y, or {_INSTEAD}.")
    return things


def _clicked(selector: Selector, point: Point, name: str) -> Thing:
    try:
        return selector.at(point)
    except NothingThere as error:
        raise NothingThere(
            f"{name}: nothing to remove at click {point[0]},{point[1]}: {error}. "
            f"Click the middle of the thing, or {_INSTEAD}."
        ) from None

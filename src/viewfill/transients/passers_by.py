"""With no mask: the things in the photo, and which of them the other views show to be passing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import numpy as np

from viewfill.gather.logistic import probability, share
from viewfill.gather.parts import attached, patches_of
from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate, erode
from viewfill.recognition import Detection, Selector, Thing
from viewfill.transients.comparison import Comparison
from viewfill.transients.shadows import shadows_of

_CLEAR, _CLEAR_UNAIDED = 0.9, 0.75  # for the unrecognised to go; without the detector, that is everyone
_MOST_GROWTH = 1.5
_MARGIN, _UNSEEN_MARGIN = 3, 6  # where no reference reaches, nothing checks the outline


@dataclass(frozen=True)
class Candidate:
    """Something in the photo that may be passing, on the window."""

    thing: Thing
    evidence: dict[str, float]
    bar: float = 0.5  # the probability above which it goes

    @property
    def is_passing(self) -> bool:
        model = "recognised_passer" if self.thing.label else "unrecognised_passer"
        return bool(probability(model, self.evidence) > self.bar)


def candidates(
    comparison: Comparison, recognised: Sequence[Thing], selector: Selector | None = None
) -> list[Candidate]:
    """Each recognised thing, and each other patch that the network takes for a passer-by."""
    seen = (thing for thing in recognised if share(comparison.seen[thing.box.slices], thing.mask) > 0.5)
    busy = min(sum(share(comparison.fine[thing.box.slices], thing.mask) > 0.5 for thing in seen), 3) / 3

    def judged(thing: Thing) -> Candidate:
        evidence = comparison.evidence(thing)
        return Candidate(thing, evidence | _nature(thing, evidence, busy))

    found = [judged(thing) for thing in recognised]
    # Those who stay still move their arms and heads. A parked bus does not, so what differs on it is in front of it.
    known = np.zeros_like(comparison.seen)
    for each in found:
        if each.is_passing or each.thing.kind != "vehicle":
            reach = 2 if each.is_passing else 0.06 * np.sqrt(each.thing.area) + 2
            box = each.thing.box.grown(reach + 1) & Box.of_size(comparison.photo.size)
            known[box.slices] |= dilate(each.thing.seen_in(box), reach)
    patches = list(patches_of((comparison.passing > 0.5) & dilate(comparison.seen, 4) & ~known))
    setting = {
        "clearest in the photo": max([_clarity(comparison, thing) for thing in patches], default=0),
        "one reference": float(len(comparison.images) == 1),
    }
    bar = _CLEAR if selector else _CLEAR_UNAIDED
    unknown = [Candidate(thing, comparison.evidence(thing) | setting, bar) for thing in patches]
    for place, each in enumerate(found):
        # An outline can miss a face that the frame cuts, which may be all of its owner that has moved.
        missed = [patch.thing for patch in unknown if patch.is_passing and _is_part_of(patch.thing, each.thing)]
        if missed and not each.is_passing and (whole := judged(reduce(or_, missed, each.thing))).is_passing:
            found[place] = whole
    return found + (_completed(unknown, selector) if selector else unknown)


def _completed(unknown: list[Candidate], selector: Selector) -> list[Candidate]:
    """A patch lacks the parts of its thing that look like the background. The segmenter sees them."""
    going = [each for each in unknown if each.is_passing]
    outlines = selector.outlined(Detection(each.thing.box, "", 1, "other") for each in going)
    for candidate, outline in zip(going, outlines, strict=True):
        if (whole := candidate.thing | outline).area < _MOST_GROWTH * candidate.thing.area:
            unknown[unknown.index(candidate)] = replace(candidate, thing=whole)
    return unknown


def hole_for(comparison: Comparison, passing: Sequence[Thing], staying: Sequence[Thing]) -> Mask:
    """The things that go, with what their outlines miss (bags, hair, shadows), and nothing of those that stay."""
    size = comparison.photo.size
    # A parked car can be had again from the references. Someone who has shifted cannot.
    things, protected = mask_of(passing, size), mask_of([each for each in staying if each.kind != "vehicle"], size)
    if not things.any():
        return things
    near, reach = np.zeros((2, *things.shape), bool)
    for thing in passing:
        box = thing.box.grown(0.5 * max(thing.box.size)) & Box.of_size(size)
        near[box.slices] = True
        reach[box.slices] |= dilate(thing.seen_in(box), 0.15 * np.sqrt(thing.area))
    missed = (comparison.fine > 0.4) & near | comparison.changed & reach
    whole = things | attached(missed & ~protected, dilate(things, 2))
    whole |= shadows_of(comparison, whole)
    # Narrow bays are mostly places where the thing happens to look like what is behind it.
    whole = dilate(erode(dilate(whole, 4), 4), _MARGIN) | dilate(whole & ~comparison.seen, _UNSEEN_MARGIN)
    return whole & ~(protected & ~dilate(things, 1))


def mask_of(things: Sequence[Thing], size: tuple[int, int]) -> Mask:
    mask = np.zeros(size[::-1], bool)
    for thing in things:
        thing.paint(mask)
    return mask


def _is_part_of(patch: Thing, thing: Thing) -> bool:
    return thing.kind == "person" and (patch.box & thing.box).area > 0.8 * patch.box.area and patch.touches(thing, 12)


def _nature(thing: Thing, evidence: dict[str, float], busy: float) -> dict[str, float]:
    """In a crowd, someone else often stands on the same spot in the references, or none of them sees it."""
    is_person = float(thing.kind == "person")
    return {
        "is a person": is_person,
        "unseen in a busy place": evidence["unseen"] * busy * is_person,
        "unsure in a busy place": np.sqrt(evidence["fine"]) * busy * is_person,
    }


def _clarity(comparison: Comparison, thing: Thing) -> float:
    """Where one thing surely passes, others are the likelier to."""
    both = np.minimum(comparison.fine[thing.box.slices], comparison.coarse[thing.box.slices])
    return share(both, thing.mask) ** 3

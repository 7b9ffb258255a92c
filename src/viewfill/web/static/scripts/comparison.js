// Judging a result: the before/after divider, and the legend of the sources overlay.

import { clamp } from "./camera.js";
import { $, colourDot, element } from "./dom.js";
import { isFilled, photo, state, trial, update, watch, watchPart } from "./store.js";

const ARROW_STEPS = { ArrowLeft: -0.02, ArrowRight: 0.02 };

export const toggleComparing = () => update({ comparing: isFilled() && !state.comparing });
export const toggleSources = () => update({ showingSources: isFilled() && !state.showingSources });

export function showComparison() {
  const divider = $("#divider");
  const moveTo = (fraction) => update({ divider: clamp(fraction, 0, 1) });
  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) => {
    const pane = $("#photo-pane").getBoundingClientRect();
    if (divider.hasPointerCapture(event.pointerId)) moveTo((event.clientX - pane.x) / pane.width);
  };
  divider.onkeydown = (event) => moveTo(state.divider + (ARROW_STEPS[event.key] ?? 0));

  watch(() => {
    divider.hidden = !(state.comparing && isFilled()) || state.showingOriginal;
    divider.style.left = `${state.divider * 100}%`;
    divider.ariaValueNow = Math.round(state.divider * 100);
  });
  watchPart(sourcesShown, (sources) => {
    $("#legend").hidden = !sources.length;
    $("#legend").replaceChildren(
      ...sources.map(({ name, colour }) => element("li", {}, colourDot(colour), element("span.name", {}, name))),
    );
  });
}

function sourcesShown() {
  return state.showingSources && isFilled() ? (trial()?.fill ?? photo().fills.at(-1)).legend : [];
}

// Starts each part of the page, then opens the project.

import { showComparison } from "./comparison.js";
import { $ } from "./dom.js";
import { acceptFiles } from "./files.js";
import { followPointers } from "./gestures.js";
import { showGuidance } from "./guidance.js";
import { followKeys } from "./keys.js";
import { prepareMenus } from "./menus.js";
import { Pane } from "./pane.js";
import { showPins } from "./pins.js";
import { openFromLink } from "./project.js";
import { rememberSettings } from "./settings.js";
import { guided, photo, state, watch } from "./store.js";
import { showStrip } from "./strip.js";
import { resumeTask, showProgress } from "./tasks.js";
import { showToolbar } from "./toolbar.js";

const photoPane = new Pane($("#photo-pane"), photo);
const referencePane = new Pane($("#reference-pane"), () => {
  const picture = guided("avoid", "points");
  return picture === photo() ? null : picture;
});

watch(() => {
  // A project with no pictures stays open while undo or redo can bring them back.
  const { references = [], canUndo, canRedo } = state.project ?? {};
  const isEditing = Boolean(photo() || references.length || state.arriving.length || canUndo || canRedo);
  $("#editor").hidden = !isEditing;
  $("#welcome").hidden = isEditing || state.project === undefined;
  document.title = photo() ? `${photo().name} – viewfill` : "viewfill";
});

rememberSettings();
prepareMenus();
showToolbar();
showStrip();
showGuidance();
showComparison();
showProgress();
showPins(photoPane, referencePane);
followPointers(photoPane);
followPointers(referencePane);
followKeys(photoPane);
acceptFiles();

const open = () => openFromLink().then(resumeTask);
addEventListener("hashchange", open);
open();

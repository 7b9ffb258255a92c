// Starts each part of the page, then opens the project.

import { ignoreStrayClicks } from "./clicks.js";
import { showComparison } from "./comparison.js";
import { $ } from "./dom.js";
import { followPointers } from "./gestures.js";
import { showGuidance } from "./guidance.js";
import { followKeys } from "./keys.js";
import { prepareMenus } from "./menus.js";
import { showNotices } from "./notices.js";
import { Pane } from "./pane.js";
import { showPins } from "./pins.js";
import { showProgress } from "./progress.js";
import { followProject, openFromLink } from "./project.js";
import { showRecent } from "./recent.js";
import { followReview } from "./review.js";
import { followSelection } from "./selection.js";
import { showSettings } from "./settings.js";
import { guided, photo, state, watch } from "./store.js";
import { showStrip } from "./strip.js";
import { followTasks } from "./tasks.js";
import { showToolbar } from "./toolbar.js";
import { acceptFiles } from "./uploads.js";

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
  const home = isEditing ? $(".panes") : document.body; // over the picture, and so never over a control
  if ($("#notices").parentNode !== home) home.append($("#notices"));
  document.title = photo() ? `${photo().name} – viewfill` : "viewfill";
});

ignoreStrayClicks();
prepareMenus();
showSettings();
showNotices();
showRecent();
showToolbar();
showStrip();
showGuidance();
showComparison();
showProgress();
showPins(photoPane, referencePane);
followPointers(photoPane);
followPointers(referencePane);
followKeys(photoPane);
followSelection();
followReview(photoPane);
followTasks();
acceptFiles();

addEventListener("hashchange", openFromLink);
openFromLink().then(followProject);

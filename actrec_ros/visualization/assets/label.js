// The labelling page: creates its parts, and binds the keys and the buttons to their commands.

import { ActionPalette } from "./actions.js";
import { getElement, hideMessage, showError, showMessage } from "./dom.js";
import { Editor } from "./editor.js";
import { bindCommands } from "./input.js";
import { Intervals } from "./intervals.js";
import { Panel } from "./panel.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";
import { Sheet } from "./sheet.js";
import { Timeline } from "./timeline.js";

const PAGE_URL = /^http:\/\/(127\.0\.0\.1|localhost)(:\d+)?\/[\w-]+\/$/;

const recording = new Recording();
await recording.update();
const intervals = new Intervals();
const player = new Player(recording);
const editor = new Editor(intervals, recording, player);
const sheet = new Sheet(editor);
await sheet.open(readHandover());
const palette = new ActionPalette((action) => editor.setActionAndAdvance(action));
const panel = new Panel(editor, sheet, palette);
const timeline = new Timeline(editor, palette);

// A page whose server has stopped passes its edits to a new tab, in the fragment of the URL.
function sendHandover(url) {
  if (PAGE_URL.test(url)) open(`${url}#${encodeURIComponent(JSON.stringify(sheet.handover))}`, "_blank", "noopener");
}

function readHandover() {
  const text = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  return text ? JSON.parse(text) : null;
}

function saveLabels(force = false) {
  document.activeElement.blur(); // This submits the field that is being edited.
  if (!panel.hasRejectedTimes) sheet.save(force).catch(showError);
  else showMessage("Nothing was saved: correct the start and the end, or press Esc to drop what you typed.");
}

function discardTyping() {
  if (panel.hasRejectedTimes) hideMessage();
  panel.resetForm();
}

function focusActionField() {
  getElement("action").focus();
  getElement("action").select();
}

function showHint() {
  getElement("hint").textContent = recording.busy
    ? "Reading… You can start already."
    : `Drag in a lane to mark an interval. ${player.hint}`;
}

bindCommands({
  buttons: {
    undo: () => intervals.undo(),
    redo: () => intervals.redo(),
    save: () => saveLabels(),
    "force-save": () => saveLabels(true),
    discard: () => intervals.replaceAll(intervals.accepted),
    restore: () => sheet.restoreProposals(),
    accept: () => editor.acceptAll(),
    remove: () => editor.deleteSelected(),
    split: () => editor.splitSelected(),
    share: () => editor.copySubjectToOtherRows(),
  },
  keys: {
    ...player.keys,
    ...palette.keys,
    p: () => editor.playInterval(intervals.selected),
    arrowup: () => editor.playAdjacent(-1),
    arrowdown: () => editor.playAdjacent(1),
    enter: focusActionField,
    escape: () => {
      discardTyping();
      intervals.select(null);
    },
    a: ({ shiftKey }) => (shiftKey ? editor.acceptAll() : editor.setActionAndAdvance(intervals.selected?.action ?? "")),
    n: () => {
      editor.addAtPlayhead();
      focusActionField();
    },
    s: () => editor.splitSelected(),
    j: () => editor.joinWithNext(),
    delete: () => editor.deleteSelected(),
    backspace: () => editor.deleteSelected(),
    i: () => editor.markStart(),
    o: () => editor.setEdges({ end: player.time }),
    "+": () => timeline.zoom(0.5),
    "=": () => timeline.zoom(0.5),
    "-": () => timeline.zoom(2),
    0: () => timeline.zoom(Infinity),
  },
  controlKeys: {
    s: () => saveLabels(),
    y: () => intervals.redo(),
    z: ({ shiftKey }) => (shiftKey ? intervals.redo() : intervals.undo()),
  },
  fieldKeys: {
    escape: ({ target }) => {
      discardTyping();
      target.blur();
    },
    enter: ({ target }) => {
      target.blur();
      if (target.id === "action") editor.setActionAndAdvance(target.value);
    },
  },
  fieldControlKeys: { s: () => saveLabels() },
});
addEventListener("beforeunload", (event) => {
  if (sheet.hasUnsavedChanges) event.preventDefault();
});
getElement("address").oninput = ({ target }) => sendHandover(target.value.trim());
recording.addEventListener("change", showHint);
getElement("recording").textContent = sheet.file.recording.split("/").at(-1);
document.title = `${getElement("recording").textContent} · actrec label`;
showHint();

// The page works while the server is still reading a long recording.
recording.readToEnd().then(() => {
  if (recording.error) showMessage(recording.error);
  sheet.addProposals(recording.proposals);
  document.body.dataset.ready = "";
}).catch(showError);

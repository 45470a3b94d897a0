// The review page: counts a node's saved events by action, plays each, and records a verdict on it.

import { ActionPalette, normalizeAction } from "./actions.js";
import { createElement, formatCount, getElement, hideMessage, showError, showMessage, trackDrag } from "./dom.js";
import { bindCommands } from "./input.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";
import { getJson, postJson, TaskQueue } from "./requests.js";

const FALSE_ALARM = "idle";
const PRE_ROLL_S = 1;

/** An event is {name, action, person, confidence, start, end, wall_time, is_incident, verdict}. */
const { directory, verdicts_path: verdictsPath, actions, events } = await getJson("events");
const palette = new ActionPalette(recordVerdict);
const queue = new TaskQueue();
const undoStack = [];
const listItems = new Map(events.map((event) => [event, createListItem(event)]));
let player = null; // created with the first recording
let selectedEvent = null;
let actionFilter = null;
let isLoading = false;

const isUnreviewed = (event) => !event.is_incident && !event.verdict;
const listVisibleEvents = () => events.filter(({ action }) => actionFilter === null || action === actionFilter);

function classifyVerdict({ action, verdict, is_incident: isIncident }) {
  if (isIncident) return "incident";
  if (!verdict) return "unreviewed";
  return verdict === action ? "right" : "wrong";
}

function describeVerdict(event) {
  const outcome = classifyVerdict(event);
  if (outcome === "unreviewed") return "";
  return outcome === "wrong" && event.verdict !== FALSE_ALARM ? `is ${event.verdict}` : outcome;
}

function formatTime({ wall_time: wallTime }, options = {}) {
  return new Date(wallTime).toLocaleString(undefined, { timeStyle: "medium", hourCycle: "h23", ...options });
}

function createListItem(event) {
  const cells = [formatTime(event), event.action, ""].map((text) => createElement("span", {}, text));
  return createElement("li", { onclick: () => selectEvent(event) }, ...cells);
}

function createCountRow(title, group, filter) {
  const outcomes = group.map(classifyVerdict);
  const counts = ["right", "wrong", "unreviewed"].map((name) => outcomes.filter((outcome) => outcome === name).length);
  const cells = [group.length, ...counts].map((count) => createElement("td", {}, count || "–"));
  const row = createElement("tr", { onclick: () => setFilter(filter) }, createElement("th", {}, title), ...cells);
  row.classList.toggle("selected", filter === actionFilter);
  return row;
}

function renderPage() {
  const groups = [...Map.groupBy(events, ({ action }) => action)]
    .toSorted((first, second) => second[1].length - first[1].length);
  const rows = groups.map(([action, group]) => createCountRow(action, group, action));
  getElement("counts").replaceChildren(...rows, createCountRow("all", events, null));
  const visibleEvents = new Set(listVisibleEvents());
  for (const [event, item] of listItems) {
    item.hidden = !visibleEvents.has(event);
    item.className = classifyVerdict(event);
    item.classList.toggle("selected", event === selectedEvent);
    item.lastChild.textContent = describeVerdict(event);
  }
  const verdictCount = events.filter(({ verdict }) => verdict).length;
  const remainingCount = events.filter(isUnreviewed).length;
  const saved = `${formatCount(verdictCount, "verdict")} saved in ${verdictsPath}`;
  getElement("status").textContent = `${remainingCount} to review; ${saved}`;
  getElement("verdict").disabled = selectedEvent.is_incident;
  getElement("undo").disabled = !undoStack.length;
}

function renderSelection() {
  const { action, person, confidence, is_incident: isIncident } = selectedEvent;
  const detail = isIncident ? "an incident, which takes no verdict" : `confidence ${confidence.toFixed(2)}`;
  getElement("event-action").textContent = action;
  const details = [formatTime(selectedEvent, { dateStyle: "medium" }), person && `person ${person}`, detail];
  getElement("event-details").textContent = details.filter(Boolean).join(", ");
  getElement("action").value = "";
  renderPage();
  listItems.get(selectedEvent).scrollIntoView({ block: "nearest" });
}

function renderSeekBar() {
  const { start, end } = player.recording;
  const formatOffset = (time) => `${((time - start) / (end - start || 1)) * 100}%`;
  getElement("playhead").style.left = formatOffset(player.time);
  getElement("event-span").style.left = formatOffset(selectedEvent.start);
  getElement("event-span").style.right = `calc(100% - ${formatOffset(selectedEvent.end)})`;
}

function seekTo({ clientX }) {
  const { left, width } = getElement("seek-bar").getBoundingClientRect();
  const { start, end } = player.recording;
  player.pause(start + ((clientX - left) / width) * (end - start));
}

function playSelected() {
  player?.play(selectedEvent.start - PRE_ROLL_S);
}

async function loadRecording(event) {
  const recording = new Recording(`events/${encodeURIComponent(event.name)}/`);
  await recording.update();
  await recording.readToEnd();
  if (event !== selectedEvent) return;
  if (player) {
    player.load(recording);
  } else {
    player = new Player(recording);
    player.addEventListener("change", renderSeekBar);
  }
  getElement("hint").textContent = player.hint;
  document.body.dataset.ready = "";
  playSelected();
}

// The previous event's image is hidden at once, so that no verdict is given on the wrong recording.
function selectEvent(event) {
  if (!event) return;
  selectedEvent = event;
  delete document.body.dataset.ready;
  player?.pause();
  hideMessage();
  renderSelection();
  isLoading = true;
  loadRecording(event).catch(showError).finally(() => {
    if (event === selectedEvent) isLoading = false;
  });
}

function selectAdjacent(step) {
  const visibleEvents = listVisibleEvents();
  selectEvent(visibleEvents[visibleEvents.indexOf(selectedEvent) + step]);
}

/** Return the next event without a verdict, starting after `event` and wrapping around. */
function findNextUnreviewed(event) {
  const visibleEvents = listVisibleEvents();
  return visibleEvents.slice(visibleEvents.indexOf(event) + 1).find(isUnreviewed) ?? visibleEvents.find(isUnreviewed);
}

function setFilter(action) {
  actionFilter = action;
  selectEvent(findNextUnreviewed(null) ?? listVisibleEvents()[0]);
}

async function saveVerdict(event, verdict) {
  event.verdict = (await postJson("verdict", { name: event.name, verdict })).verdict;
  if (event.verdict !== FALSE_ALARM) palette.add([event.verdict]);
}

/** Save `verdict` for the selected event, and go on to the next. An empty `verdict` deletes the saved one. */
function recordVerdict(verdict) {
  const event = selectedEvent;
  if (event.is_incident) return;
  if (isLoading && verdict) return showMessage("No verdict was saved, because the event was still loading.");
  queue.run(async () => {
    const previousVerdict = event.verdict;
    await saveVerdict(event, verdict);
    hideMessage();
    undoStack.push({ event, previousVerdict });
    if (verdict && event === selectedEvent) selectEvent(findNextUnreviewed(event));
    renderPage();
  }).catch(showError);
}

function undoVerdict() {
  queue.run(async () => {
    if (!undoStack.length) return;
    const { event, previousVerdict } = undoStack.at(-1);
    await saveVerdict(event, previousVerdict);
    undoStack.pop();
    if (!listVisibleEvents().includes(event)) actionFilter = null;
    selectEvent(event);
  }).catch(showError);
}

const markRight = () => recordVerdict(selectedEvent.action);
const markWrong = () => recordVerdict(FALSE_ALARM);
const playbackKeys = Object.fromEntries(
  [" ", "arrowleft", "arrowright", "home", "end"].map((key) => [key, (event) => player?.keys[key](event)]),
);

bindCommands({
  buttons: { right: markRight, wrong: markWrong, undo: undoVerdict },
  keys: {
    ...playbackKeys,
    ...palette.keys,
    r: markRight,
    w: markWrong,
    p: playSelected,
    delete: () => recordVerdict(""),
    backspace: () => recordVerdict(""),
    arrowup: () => selectAdjacent(-1),
    arrowdown: () => selectAdjacent(1),
    enter: () => getElement("action").focus(),
  },
  controlKeys: { z: undoVerdict },
  fieldKeys: {
    escape: ({ target }) => target.blur(),
    enter: ({ target }) => {
      target.blur();
      if (target.id === "action" && normalizeAction(target.value)) recordVerdict(normalizeAction(target.value));
    },
  },
});
getElement("seek-bar").onpointerdown = (press) => {
  if (!player) return;
  seekTo(press);
  trackDrag(seekTo);
};
getElement("directory").textContent = directory;
document.title = `${directory} · actrec review`;
getElement("events").append(...listItems.values());
palette.add(actions);
setFilter(null);

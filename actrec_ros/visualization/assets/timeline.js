// The timeline: a ruler, a lane for each person with their activity and intervals, and an overview.

import { clamp, createElement, formatCount, getElement, trackDrag } from "./dom.js";
import { MIN_DURATION_S } from "./editor.js";
import { isPending } from "./intervals.js";

const MIN_DRAG_PX = 4;
const INITIAL_VIEW_S = 60;
const MIN_TICK_DISTANCE_PX = 90;
const TICK_STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 14400];
// During a drag past a side, the view scrolls by this many pixels a second for each pixel of overshoot.
const AUTOSCROLL_RATE = 8;
const MAX_OVERSHOOT_PX = 100;

export class Timeline {
  #viewStart = 0;
  #requestedViewS = INITIAL_VIEW_S;
  #revealedId = null;
  #isDragging = false;

  constructor(editor, palette) {
    const { intervals, recording, player } = editor;
    Object.assign(this, { editor, intervals, recording, player, palette });
    getElement("ruler").onpointerdown = (press) => {
      player.pause(this.#getTimeAt(press));
      this.#trackDrag(press, (time) => player.pause(time));
    };
    getElement("overview").onpointerdown = (press) => {
      this.#centreOn(press);
      trackDrag((event) => this.#centreOn(event));
    };
    const lanes = getElement("lanes");
    lanes.onpointerdown = (press) => this.#handleLanePress(press);
    lanes.onscroll = showHiddenLaneCounts;
    getElement("above").onclick = () => lanes.scrollBy(0, -0.8 * lanes.clientHeight);
    getElement("below").onclick = () => lanes.scrollBy(0, 0.8 * lanes.clientHeight);
    getElement("timeline").addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    player.addEventListener("change", () => this.#followPlayhead());
    for (const source of [intervals, recording]) source.addEventListener("change", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(getElement("overview"));
    this.#render();
  }

  get #viewS() { return Math.min(this.#requestedViewS, this.recording.end - this.recording.start) || 1; }
  get #viewEnd() { return this.#viewStart + this.#viewS; }

  /** Multiply the duration of the view by `factor`, and keep `anchorTime` at its position. */
  zoom(factor, anchorTime = this.player.time) {
    const fraction = clamp((anchorTime - this.#viewStart) / this.#viewS, 0, 1);
    this.#requestedViewS = Math.max(this.#viewS * factor, 1);
    this.#viewStart = anchorTime - fraction * this.#viewS;
    this.#render();
  }

  #render() {
    const { recording } = this;
    this.#viewStart = clamp(this.#viewStart, recording.start, Math.max(recording.start, recording.end - this.#viewS));
    const lanes = this.#createLanes();
    getElement("lanes").style.setProperty("--lanes", lanes.length);
    getElement("lanes").replaceChildren(...lanes);
    for (const lane of lanes) this.#drawActivity(lane.firstChild, lane.person);
    this.#revealSelection();
    showHiddenLaneCounts();
    this.#renderRuler();
    this.#drawOverview();
    getElement("playhead").style.left = this.#formatOffset(this.player.time);
  }

  #createLanes() {
    const { recording } = this;
    const isInView = ({ start, end }) => end >= this.#viewStart && start <= this.#viewEnd;
    const intervals = this.intervals.all.filter((interval) => isInView(recording.getSpan(interval)));
    if (!recording.hasSeveralPeople) return [this.#createLane(recording.onlyPerson, intervals)];
    const present = recording.people.filter(({ spans }) => spans.some(([start, end]) => isInView({ start, end })));
    const names = new Set([...present.map(({ name }) => name), ...intervals.map(({ person }) => person)]);
    return [...(names.size ? names : [null])]
      .map((name) => this.#createLane(name, intervals.filter(({ person }) => person === name)));
  }

  // Shorter intervals lie on top of longer ones, so that each can be clicked.
  #createLane(person, intervals) {
    const { recording } = this;
    const getDuration = (interval) => recording.getSpan(interval).end - recording.getSpan(interval).start;
    const bars = intervals
      .toSorted((first, second) => getDuration(second) - getDuration(first))
      .map((interval) => this.#createBar(interval));
    const lane = createElement("div", { className: "lane", person }, createElement("canvas"), ...bars);
    const title = person === null ? "anyone" : `person ${person}`;
    if (recording.hasSeveralPeople) lane.append(createElement("b", {}, title));
    lane.classList.toggle("chosen", recording.hasSeveralPeople && person === this.editor.chosenPerson);
    return lane;
  }

  #createBar(interval) {
    const { start, end } = this.recording.getSpan(interval);
    const title = interval.action + (isPending(interval) ? "?" : "");
    const bar = createElement("div", { className: "interval", title, interval }, createElement("span", {}, title));
    for (const edge of ["start", "end"]) bar.appendChild(createElement("div")).dataset.edge = edge;
    bar.classList.toggle("proposed", isPending(interval));
    bar.classList.toggle("selected", interval.id === this.intervals.selectedId);
    bar.style.setProperty("--colour", this.palette.getColour(interval.action));
    bar.style.left = this.#formatOffset(start);
    bar.style.right = `calc(100% - ${this.#formatOffset(end)})`;
    return bar;
  }

  #revealSelection() {
    const lane = getElement("lanes").querySelector(".lane:has(.selected)");
    if (this.#revealedId !== this.intervals.selectedId) lane?.scrollIntoView({ block: "nearest" });
    this.#revealedId = lane ? this.intervals.selectedId : null;
  }

  #formatOffset(time) { return `${clamp(((time - this.#viewStart) / this.#viewS) * 100, -5, 105)}%`; }

  /** Return the time under the pointer, or at the side of the view if the pointer is past it. */
  #getTimeAt(event) { return this.#viewStart + clamp(getFractionAt(event), 0, 1) * this.#viewS; }

  #followPlayhead() {
    const { time } = this.player;
    if (!this.#isDragging && (time < this.#viewStart || time > this.#viewEnd)) {
      this.#viewStart = time - this.#viewS / 5;
      this.#render();
    }
    getElement("playhead").style.left = this.#formatOffset(time);
  }

  // The lane's hatched background shows wherever its person is out of view.
  #drawActivity(canvas, person) {
    const { recording } = this;
    const { context, width, height } = resetCanvas(canvas);
    const getX = (time) => clamp(((time - this.#viewStart) / this.#viewS) * width, 0, width);
    context.fillStyle = getComputedStyle(canvas).getPropertyValue("--background");
    for (const [start, end] of recording.getVisibleSpans(person)) {
      context.fillRect(getX(start), 0, getX(end) - getX(start), height);
    }
    const { activity } = recording.people.find(({ name }) => name === person) ?? {};
    if (!activity) return;
    const { start, end, levels } = activity;
    const getPosition = (x) =>
      ((this.#viewStart + (x / width) * this.#viewS - start) / (end - start)) * (levels.length - 1);
    context.globalCompositeOperation = "source-atop";
    context.fillStyle = "#3f4959";
    for (let x = 0; x < width; x++) {
      const position = getPosition(x);
      if (!(position >= 0 && position < levels.length - 1)) continue;
      const index = Math.floor(position);
      const interpolated = levels[index] + (levels[index + 1] - levels[index]) * (position - index);
      const level = Math.max(interpolated, ...levels.slice(index + 1, Math.ceil(getPosition(x + 1))));
      context.fillRect(x, height, 1, -1 - level * 0.75 * height);
    }
  }

  #renderRuler() {
    const minStepS = (this.#viewS * MIN_TICK_DISTANCE_PX) / getElement("ruler").clientWidth;
    const stepS = TICK_STEPS_S.find((seconds) => seconds >= minStepS) ?? Math.ceil(minStepS);
    const ticks = [];
    for (let index = Math.ceil(this.#viewStart / stepS); index * stepS < this.#viewEnd; index++) {
      const tick = createElement("span", {}, `${(index * stepS).toFixed(stepS < 1 ? 1 : 0)} s`);
      tick.style.left = this.#formatOffset(index * stepS);
      ticks.push(tick);
    }
    getElement("ruler").replaceChildren(...ticks);
  }

  #drawOverview() {
    const { recording } = this;
    const { context, width, height } = resetCanvas(getElement("overview").firstChild);
    const getFraction = (time) => (time - recording.start) / (recording.end - recording.start);
    for (const interval of this.intervals.all) {
      const { start, end } = recording.getSpan(interval);
      const barWidth = Math.max((getFraction(end) - getFraction(start)) * width, 1);
      context.fillStyle = this.palette.getColour(interval.action);
      context.globalAlpha = isPending(interval) ? 0.35 : 1;
      context.fillRect(getFraction(start) * width, height / 4, barWidth, height / 2);
    }
    getElement("window").style.left = `${getFraction(this.#viewStart) * 100}%`;
    getElement("window").style.right = `${(1 - getFraction(this.#viewEnd)) * 100}%`;
  }

  #centreOn(overviewEvent) {
    const { recording } = this;
    const time = recording.start + getFractionAt(overviewEvent) * (recording.end - recording.start);
    this.#viewStart = time - this.#viewS / 2;
    this.player.pause(time);
    this.#render();
  }

  #handleWheel(event) {
    const lanes = getElement("lanes");
    const isHorizontal = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const canScrollLanes = lanes.scrollHeight > lanes.clientHeight && lanes.contains(event.target);
    if (canScrollLanes && !isHorizontal && !event.ctrlKey) return;
    event.preventDefault();
    if (isHorizontal) this.#scrollBy(event.deltaX || event.deltaY);
    else this.zoom(Math.exp(event.deltaY / 400), this.#getTimeAt(event));
  }

  #scrollBy(pixels) {
    this.#viewStart += (pixels / getElement("timeline").clientWidth) * this.#viewS;
    this.#render();
  }

  /** Call `onMove` with the time under the pointer during a drag. Past a side, the view scrolls at a steady rate. */
  #trackDrag(press, onMove, onRelease = () => {}) {
    let latestEvent = null; // null until the pointer has moved by MIN_DRAG_PX
    let previousMs = performance.now();
    const autoscroll = () => {
      if (!this.#isDragging) return;
      const nowMs = performance.now();
      const overshootPx = latestEvent ? measureOvershoot(latestEvent) : 0;
      if (overshootPx) {
        this.#scrollBy((overshootPx * AUTOSCROLL_RATE * (nowMs - previousMs)) / 1000);
        onMove(this.#getTimeAt(latestEvent));
      }
      previousMs = nowMs;
      requestAnimationFrame(autoscroll);
    };
    this.#isDragging = true;
    requestAnimationFrame(autoscroll);
    trackDrag((event) => {
      if (!latestEvent && Math.abs(event.clientX - press.clientX) < MIN_DRAG_PX) return;
      latestEvent = event;
      onMove(this.#getTimeAt(event));
    }, () => {
      this.#isDragging = false;
      onRelease();
    });
  }

  // A drag moves an interval or one of its edges, or draws a new interval. A click selects and seeks.
  #handleLanePress(press) {
    const lane = press.target.closest(".lane");
    if (press.button !== 0 || !lane) return;
    const { editor, intervals, recording, player } = this;
    const pressedInterval = press.target.closest(".interval")?.interval;
    const pressTime = this.#getTimeAt(press);
    let hasMoved = false;
    document.activeElement.blur();
    if (recording.hasSeveralPeople) editor.chosenPerson = lane.person;
    intervals.select(pressedInterval);
    player.pause(pressTime);
    this.#trackDrag(press, (time) => {
      const span = pressedInterval
        ? this.#shiftSpan(recording.getSpan(pressedInterval), press.target.dataset.edge, time - pressTime)
        : this.#shiftSpan({ start: pressTime, end: pressTime }, time < pressTime ? "start" : "end", time - pressTime);
      if (pressedInterval || hasMoved) intervals.editSelected(span, { mergeUndo: hasMoved });
      else editor.addInterval(span, lane.person);
      player.pause(time);
      hasMoved = true;
    }, () => {
      if (hasMoved && !pressedInterval) getElement("action").focus();
    });
  }

  /** Return a span with its `edge`, or else both edges, moved by `seconds` within the recording. */
  #shiftSpan({ start, end }, edge, seconds) {
    const { start: minTime, end: maxTime } = this.recording;
    if (edge === "start") return { start: clamp(start + seconds, minTime, end - MIN_DURATION_S), end };
    if (edge === "end") return { start, end: clamp(end + seconds, start + MIN_DURATION_S, maxTime) };
    const shift = clamp(seconds, minTime - start, maxTime - end);
    return { start: start + shift, end: end + shift };
  }
}

function showHiddenLaneCounts() {
  const { top, bottom } = getElement("lanes").getBoundingClientRect();
  const boxes = [...getElement("lanes").children].map((lane) => lane.getBoundingClientRect());
  const hiddenBoxes = {
    above: boxes.filter((box) => box.top < top - 1),
    below: boxes.filter((box) => box.bottom > bottom + 1),
  };
  for (const [side, { length }] of Object.entries(hiddenBoxes)) {
    Object.assign(getElement(side), { hidden: !length, textContent: `${formatCount(length, "more lane")} ${side}` });
  }
}

function getFractionAt({ clientX }) {
  const box = getElement("timeline").getBoundingClientRect();
  return (clientX - box.left) / box.width;
}

/** Return the pointer's distance from the timeline in pixels: negative on its left, and 0 over it. */
function measureOvershoot({ clientX }) {
  const { left, right } = getElement("timeline").getBoundingClientRect();
  return clamp(clientX - clamp(clientX, left, right), -MAX_OVERSHOOT_PX, MAX_OVERSHOOT_PX);
}

function resetCanvas(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  return { context: canvas.getContext("2d"), width: canvas.width, height: canvas.height };
}

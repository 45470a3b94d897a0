// The part of a recording that the server has read: the times of its frames, and who is in view when.

import { getJson } from "./requests.js";

const POLL_INTERVAL_MS = 300;
const ROUNDING_S = 0.0005; // Saved times are whole milliseconds.

export class Recording extends EventTarget {
  /** Whether the server is still reading. */
  busy = true;
  times = [];
  /** Each is {name, spans, activity}: the [start, end] pairs in which they are in view, and how much they move. */
  people = [];
  #urlPrefix;

  constructor(urlPrefix = "") {
    super();
    this.#urlPrefix = urlPrefix;
  }

  get start() { return this.times[0]; }
  get end() { return this.times.at(-1); }
  get hasSeveralPeople() { return this.people.length > 1; }

  /** The name of the only person seen so far, or null. */
  get onlyPerson() { return this.people.length === 1 ? this.people[0].name : null; }

  getImageUrl(parameters) { return `${this.#urlPrefix}image?${new URLSearchParams(parameters)}`; }

  /** Fetch what the server has read since the last call. */
  async update() {
    const { times, ...state } = await getJson(`${this.#urlPrefix}reading?after=${this.times.length}`);
    Object.assign(this, state, { times: this.times.concat(times) });
    this.dispatchEvent(new Event("change"));
  }

  async readToEnd() {
    while (this.busy) {
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      await this.update();
    }
  }

  findFrame(time) { return Math.max(0, this.times.findLastIndex((frameTime) => frameTime <= time + ROUNDING_S)); }

  /** Return the start and end of an interval, also of one that stands for the whole recording. */
  getSpan(interval) { return { start: interval.start ?? this.start, end: interval.end ?? this.end }; }

  isSamePerson(first, second) { return !this.hasSeveralPeople || first.person === second.person; }

  /** Return the [start, end] pairs in which `person` is in view; for null, those of everyone. */
  getVisibleSpans(person) {
    return this.people.filter(({ name }) => person === null || name === person).flatMap(({ spans }) => spans);
  }

  /** Return whether an interval's person is known to be out of view for over half of it. */
  isOutOfView(interval) {
    const { start, end } = this.getSpan(interval);
    if (this.busy && end > this.end) return false;
    const overlaps = this.getVisibleSpans(interval.person)
      .map((span) => Math.min(span[1], end) - Math.max(span[0], start));
    return overlaps.reduce((sum, seconds) => sum + Math.max(seconds, 0), 0) < (end - start) / 2;
  }

  /** Return whether two intervals are about one person, and share more than half of the shorter one. */
  hasOverlap(first, second) {
    if (first.person !== null && second.person !== null && first.person !== second.person) return false;
    const spans = [this.getSpan(first), this.getSpan(second)];
    const sharedSeconds = Math.min(...spans.map(({ end }) => end)) - Math.max(...spans.map(({ start }) => start));
    return sharedSeconds > Math.min(...spans.map(({ start, end }) => end - start)) / 2;
  }
}

// The commands that edit the intervals.

import { normalizeAction } from "./actions.js";
import { clamp, hideMessage, showMessage } from "./dom.js";
import { createInterval, isPending } from "./intervals.js";

export const MIN_DURATION_S = 0.05;
const DEFAULT_DURATION_S = 1.5;

export class Editor {
  /** The person whose lane or interval was last chosen; null for anyone, undefined before any choice. */
  chosenPerson = undefined;
  /** The rows in the labels file, which still supply a subject after their interval is deleted. */
  savedRows = [];
  #nameCounter = 0;

  constructor(intervals, recording, player) {
    Object.assign(this, { intervals, recording, player });
    intervals.addEventListener("change", () => {
      if (intervals.selected && recording.hasSeveralPeople) this.chosenPerson = intervals.selected.person;
    });
  }

  /** The person of a new interval at the playhead. */
  get currentPerson() {
    const { recording, player: { time } } = this;
    if (!recording.hasSeveralPeople) return recording.onlyPerson;
    if (this.chosenPerson !== undefined) return this.chosenPerson;
    const isInView = ({ spans }) => spans.some(([start, end]) => start <= time && time <= end);
    return (recording.people.find(isInView) ?? recording.people[0]).name;
  }

  /** The action that `acceptAll` gives to unnamed proposals: the selected interval's, else the one last given. */
  get defaultAction() {
    const named = this.intervals.accepted
      .filter(({ action, nameOrder }) => action && (nameOrder || action !== "ignore"));
    const latest = named.toSorted((first, second) => (first.nameOrder ?? 0) - (second.nameOrder ?? 0)).at(-1);
    return this.intervals.selected?.action || latest?.action || "";
  }

  /** Return a saved row's subject; for another, the one typed for its person, or that of their nearest saved row. */
  getSubject(interval) {
    const subject = interval.subject ?? this.intervals.subjects.get(this.#resolvePerson(interval.person));
    if (subject !== undefined) return subject;
    const measureDistance = (row) => Math.abs(row.start - interval.start);
    const rows = [...this.intervals.all, ...this.savedRows]
      .filter((row) => row.subject && this.recording.isSamePerson(row, interval));
    const nearest = rows.reduce((best, row) => (measureDistance(row) < measureDistance(best) ? row : best), rows[0]);
    return nearest?.subject ?? "";
  }

  /** Set the subject of all of a person's unsaved rows, and of the selected row if it is saved. */
  setSubject(subject) {
    const { intervals, intervals: { selected } } = this;
    const person = this.#resolvePerson(selected ? selected.person : this.currentPerson);
    const subjects = new Map(intervals.subjects).set(person, subject);
    if (selected?.subject === undefined) intervals.replaceAll(intervals.all, { subjects });
    else intervals.editSelected({ subject }, { subjects });
  }

  /** The saved rows of the selected interval's person whose subject differs from its subject. */
  get rowsWithOtherSubject() {
    const { selected, accepted } = this.intervals;
    if (!selected) return [];
    const subject = this.getSubject(selected);
    return accepted.filter((row) => this.recording.isSamePerson(row, selected) && (row.subject ?? subject) !== subject);
  }

  copySubjectToOtherRows() {
    const { intervals } = this;
    const targets = new Set(this.rowsWithOtherSubject);
    const subject = this.getSubject(intervals.selected);
    intervals.replaceAll(intervals.all.map((row) => (targets.has(row) ? { ...row, subject } : row)));
  }

  /** Reassign the selected interval. It takes the new person's subject, unless it was or becomes anyone's. */
  setPerson(person) {
    const { selected } = this.intervals;
    const keepsSubject = person === null || selected.person === null;
    const subject = keepsSubject ? this.getSubject(selected) || selected.subject : undefined;
    this.intervals.editSelected({ person, subject, isPersonImplied: false });
  }

  /** Name and accept the selected interval. Return false if there is none, or `text` is blank. */
  setAction(text) {
    const action = normalizeAction(text);
    const { selected } = this.intervals;
    if (!selected || !action) return false;
    if (selected.isProposal || selected.action !== action) {
      this.intervals.editSelected({ action, nameOrder: ++this.#nameCounter });
    }
    return true;
  }

  setActionAndAdvance(text) {
    if (this.setAction(text)) this.playInterval(this.#listAfter(this.intervals.selected).find(isPending));
  }

  playInterval(interval) {
    if (!interval) return;
    const { start, end } = this.recording.getSpan(interval);
    this.intervals.select(interval);
    this.player.play(start, end);
  }

  /** Select and play the next interval if `step` is 1, or the previous one if it is -1. */
  playAdjacent(step) {
    const { intervals: { all, selected }, player: { time } } = this;
    const nearest = step > 0 ? all.find(({ start }) => start >= time) : all.findLast(({ start }) => start <= time);
    this.playInterval(selected ? all[all.indexOf(selected) + step] : nearest);
  }

  addInterval({ start, end }, person) {
    this.intervals.add({ start, end, person, isPersonImplied: !this.recording.hasSeveralPeople });
  }

  addAtPlayhead() {
    const { recording } = this;
    const start = clamp(this.player.time, recording.start, recording.end - MIN_DURATION_S);
    this.addInterval({ start, end: Math.min(start + DEFAULT_DURATION_S, recording.end) }, this.currentPerson);
  }

  /** Set the selected interval's `start`, `end` or both. If they are invalid, show why and return false. */
  setEdges(edges) {
    const { recording, intervals } = this;
    if (!intervals.selected) return false;
    const { start, end } = { ...recording.getSpan(intervals.selected), ...edges };
    const minTime = Number(recording.start.toFixed(2));
    const maxTime = Number(recording.end.toFixed(2));
    if (!Object.values(edges).every((time) => minTime - 0.005 <= time && time <= maxTime + 0.005)) {
      showMessage(`The interval is unchanged: give times from ${minTime} to ${maxTime} s.`);
      return false;
    }
    if (start >= end) {
      showMessage(`The interval is unchanged: its end, ${end.toFixed(2)} s, `
        + `must be after its start, ${start.toFixed(2)} s.`);
      return false;
    }
    hideMessage();
    intervals.editSelected({ start, end });
    return true;
  }

  // After the selected interval's end this starts a new one, so that I and O can be pressed during playback.
  markStart() {
    const { intervals: { selected }, player: { time } } = this;
    if (selected && time < this.recording.getSpan(selected).end) this.setEdges({ start: time });
    else this.addAtPlayhead();
  }

  splitSelected() {
    const { intervals, intervals: { selected, all }, player: { time } } = this;
    if (!selected) return;
    const { start, end } = this.recording.getSpan(selected);
    if (time < start + MIN_DURATION_S || time > end - MIN_DURATION_S) {
      showMessage("Move the playhead to where the interval should be split.");
      return;
    }
    const first = { ...selected, isProposal: false, start, end: time };
    const second = createInterval({ ...first, start: time, end });
    intervals.replaceAll([...all.filter((interval) => interval !== selected), first, second]);
  }

  // The result has the fields of an interval that the user has named, whichever of the two comes first.
  joinWithNext() {
    const { recording, intervals, intervals: { selected, all } } = this;
    const next = selected && this.#listAfter(selected).find((interval) => recording.isSamePerson(interval, selected));
    if (!next) return;
    const pair = [selected, next];
    const base = pair.find((interval) => !isPending(interval)) ?? (selected.action ? selected : next);
    const { start } = recording.getSpan(selected);
    const end = Math.max(...pair.map((interval) => recording.getSpan(interval).end));
    const joined = { ...base, start, end, isProposal: false };
    intervals.replaceAll([...all.filter((interval) => !pair.includes(interval)), joined], { select: joined });
  }

  deleteSelected() {
    const { selected, all } = this.intervals;
    if (!selected) return;
    const next = isPending(selected) && this.#listAfter(selected).find(isPending);
    this.intervals.replaceAll(all.filter((interval) => interval !== selected), { select: null });
    this.playInterval(next);
  }

  // A proposal for motion that the user has labelled in the meantime is dropped.
  acceptAll() {
    const { defaultAction, recording, intervals: { all } } = this;
    if (!all.some((interval) => isPending(interval) && (interval.action || defaultAction))) return;
    const labelled = all.filter((interval) => !isPending(interval));
    const isDuplicate = (proposal) =>
      labelled.some((row) => [row.action, ""].includes(proposal.action) && recording.hasOverlap(row, proposal));
    const acceptInterval = (interval) => {
      const action = interval.action || defaultAction;
      return { ...interval, action, isProposal: interval.isProposal && !action };
    };
    const kept = all.filter((interval) => !(interval.isProposal && isDuplicate(interval)));
    this.intervals.replaceAll(kept.map(acceptInterval));
  }

  #resolvePerson(person) { return person ?? this.recording.onlyPerson; }

  #listAfter(interval) { return this.intervals.all.slice(this.intervals.all.indexOf(interval) + 1); }
}

// Synchronises the intervals with the labels file and with the draft.

import { formatCount, showError, showMessage } from "./dom.js";
import { Draft } from "./draft.js";
import { createInterval, isPending } from "./intervals.js";
import { getJson, postJson, TaskQueue } from "./requests.js";

const COLUMNS = ["action", "start", "end", "person", "subject"];
const CONFLICT_MESSAGE = "A row that you edited has been changed elsewhere too. Both versions are shown: "
  + "delete the one that you do not want, then save.";

const pickColumns = (row) => Object.fromEntries(COLUMNS.map((name) => [name, row[name]]));
const normalizeCell = (cell) => (typeof cell === "number" ? Math.round(cell * 1000) : cell ?? "");
const computeRowKey = (row) => JSON.stringify(COLUMNS.map((name) => normalizeCell(row[name])));

export class Sheet {
  /** The server's last snapshot of the file: {path, recording, version, actions, rows}. */
  file = null;
  #savedRows = new Map(); // an interval's row in the file, by the interval's id
  #proposals = []; // empty until the recording has been read
  #storedHandledProposals = new Map();
  #draft = new Draft();
  #queue = new TaskQueue();

  constructor(editor) {
    Object.assign(this, { editor, intervals: editor.intervals, recording: editor.recording });
  }

  get savedCount() { return this.#savedRows.size; }

  get hasUnsavedChanges() {
    const { accepted } = this.intervals;
    return accepted.length !== this.#savedRows.size || accepted.some((interval) => this.#isModified(interval));
  }

  /** The proposals that are not shown, and that no interval has replaced. */
  get discardedProposals() {
    const { all, accepted } = this.intervals;
    const usedKeys = new Set(all.map(({ proposalKey }) => proposalKey));
    return this.#proposals.filter((proposal) =>
      !usedKeys.has(proposal.proposalKey) && !accepted.some((row) => this.recording.hasOverlap(row, proposal)));
  }

  /** The edits that the server has not received, in the form that `open` takes in another tab. */
  get handover() {
    return { recording: this.file.recording, patch: this.#draft.createPatch(this.#collectDraft()) };
  }

  /** Read the file, and restore the draft, with any `handover`, as one undoable step. */
  async open(handover) {
    this.#mergeFile(await getJson("labels"));
    const isSameRecording = handover?.recording === this.file.recording;
    const { changes, subjects, handledProposals } = await this.#draft.load(isSameRecording ? handover.patch : {});
    this.#storedHandledProposals = handledProposals;
    this.intervals.addEventListener("change", () => this.#queue.run(() => this.#storeDraft()));
    if (changes.size || subjects.size) this.#restoreEdits(changes, subjects);
    if (handover && !isSameRecording) {
      showMessage(`Your edits are for ${handover.recording}, so they stay in the other tab.`);
    }
  }

  addProposals(proposals) {
    this.#proposals = proposals.map((fields) => ({ ...fields, isProposal: true, proposalKey: computeRowKey(fields) }));
    const unhandled = this.discardedProposals
      .filter(({ proposalKey }) => !this.#storedHandledProposals.has(proposalKey));
    const created = unhandled.map(createInterval);
    this.intervals.rewriteHistory((all) => [...all, ...created]);
  }

  restoreProposals() {
    this.intervals.replaceAll([...this.intervals.all, ...this.discardedProposals.map(createInterval)]);
  }

  /** Save the named intervals. Without `force`, one whose person is out of view prevents that. */
  save(force = false) {
    return this.#queue.run(async () => {
      if (!this.hasUnsavedChanges) return;
      this.#rejectIfAny(this.#mergeFile(await getJson("labels")), `Nothing was saved. ${CONFLICT_MESSAGE}`);
      const outOfView = force ? [] : this.intervals.accepted.filter((interval) => this.#isNewlyOutOfView(interval));
      const message = "Nothing was saved: the person is out of view for most of the selected interval.";
      this.#rejectIfAny(outOfView, message, "force-save");
      await this.#writeRows(this.intervals.all.filter((interval) => !isPending(interval)));
    });
  }

  #collectDraft() {
    const { accepted, proposals } = this.intervals;
    const acceptedIds = new Set(accepted.map(({ id }) => id));
    const changes = new Map();
    for (const interval of accepted.filter((candidate) => this.#isModified(candidate))) {
      const { extra, proposalKey, isPersonImplied } = interval;
      const after = { ...pickColumns(interval), extra, proposalKey, isPersonImplied };
      changes.set(interval.id, { before: this.#savedRows.get(interval.id), after });
    }
    for (const [id, before] of this.#savedRows) if (!acceptedIds.has(id)) changes.set(id, { before });

    const isInFile = ([person, subject]) =>
      this.file.rows.some((row) => row.subject === subject && this.recording.isSamePerson(row, { person }));
    const subjects = new Map([...this.intervals.subjects].filter((entry) => !isInFile(entry)));

    // Stored keys stay unless they are shown again, because they may be those of another model's proposals.
    const handledProposals = new Map(this.#storedHandledProposals);
    for (const { proposalKey } of this.#proposals) handledProposals.set(proposalKey, true);
    for (const { proposalKey } of proposals) handledProposals.delete(proposalKey);
    return { changes, subjects, handledProposals };
  }

  #storeDraft() { return this.#draft.store(this.#collectDraft()).catch(showError); }

  // An interval takes the id of its draft entry, so that a later edit in any tab replaces that entry.
  #restoreEdits(changes, subjects) {
    const takeMatch = createMatcher(this.intervals.all);
    const entryIds = new Map();
    const edited = [];
    let hasConflict = false;
    for (const [id, { before, after }] of changes) {
      const original = (before && takeMatch(before)) || (after && takeMatch(after));
      if (original) {
        entryIds.set(original, id);
        const savedRow = this.#savedRows.get(original.id);
        this.#savedRows.delete(original.id);
        this.#savedRows.set(id, savedRow);
      }
      // Two tabs may have made the same edit.
      if (!after || (!original && edited.some((row) => computeRowKey(row) === computeRowKey(after)))) continue;
      edited.push({ ...createInterval(after), id });
      hasConflict ||= Boolean(before && !original);
    }
    const unchanged = this.intervals.all.filter((row) => !entryIds.has(row));
    const applyEntryId = (row) => (entryIds.has(row) ? { ...row, id: entryIds.get(row) } : row);
    this.intervals.rewriteHistory((all) => all.map(applyEntryId));
    this.intervals.replaceAll([...unchanged, ...edited], { subjects });
    const warning = hasConflict ? CONFLICT_MESSAGE : "";
    if (changes.size) showMessage(`Your unsaved edits are back; Undo drops them. ${warning}`);
  }

  #convertToRow(interval) {
    const person = interval.isPersonImplied && !this.recording.hasSeveralPeople ? null : interval.person;
    return { ...pickColumns(interval), person, subject: this.editor.getSubject(interval), extra: interval.extra ?? [] };
  }

  #isModified(interval) {
    const savedRow = this.#savedRows.get(interval.id);
    return !savedRow || computeRowKey(savedRow) !== computeRowKey(this.#convertToRow(interval));
  }

  #isNewlyOutOfView(interval) {
    const savedRow = this.#savedRows.get(interval.id);
    const isMoved = !savedRow || ["start", "end", "person"].some((name) => savedRow[name] !== interval[name]);
    return isMoved && !["", "idle", "ignore"].includes(interval.action) && this.recording.isOutOfView(interval);
  }

  #rejectIfAny([interval], message, controlId) {
    if (!interval) return;
    this.editor.playInterval(interval);
    throw new Error(message, { cause: controlId });
  }

  #setFile(file) {
    this.file = file;
    this.editor.savedRows = file.rows;
  }

  // The server keeps existing rows in their order and appends new ones, so its rows match the sent ones by index.
  async #writeRows(intervals) {
    const getIndex = (interval) => this.#savedRows.get(interval.id)?.index ?? null;
    const getSortKey = (interval) => getIndex(interval) ?? Number.MAX_SAFE_INTEGER;
    const sent = intervals.toSorted((first, second) => getSortKey(first) - getSortKey(second));
    const rows = sent.map((interval) => ({ ...this.#convertToRow(interval), index: getIndex(interval) }));
    this.#setFile(await postJson("labels", { version: this.file.version, rows }));
    this.#savedRows = new Map(sent.map(({ id }, index) => [id, this.file.rows[index]]));
    const written = new Map(sent.map((interval) =>
      [interval, { ...interval, ...pickColumns(this.#savedRows.get(interval.id)), isPersonImplied: false }]));
    const unnamedCount = this.intervals.accepted.filter(isPending).length;
    const notice = `Not in the file until named: ${formatCount(unnamedCount, "interval")}, kept as a draft.`;
    showMessage(unnamedCount ? notice : "");
    // The draft is updated before the page shows the save as complete, so that a reload restores no saved edit.
    await this.#storeDraft();
    this.intervals.rewriteHistory((all) => all.map((interval) => written.get(interval) ?? interval));
  }

  /** Merge the changes that others have made to the file. Return the intervals that this tab has changed too. */
  #mergeFile(file) {
    const takeMatch = createMatcher(file.rows);
    const modified = this.intervals.accepted.filter((interval) => this.#isModified(interval));
    const removedIds = new Set();
    for (const [id, savedRow] of this.#savedRows) {
      const row = takeMatch(savedRow);
      if (row) this.#savedRows.set(id, row);
      else removedIds.add(id);
    }
    for (const id of removedIds) this.#savedRows.delete(id);
    const conflicts = [];
    for (const interval of modified) {
      // Another tab may have saved the same edit.
      const row = !this.#savedRows.has(interval.id) && takeMatch(this.#convertToRow(interval));
      if (row) this.#savedRows.set(interval.id, row);
      if (removedIds.delete(interval.id) && !row) conflicts.push(interval);
    }
    const matchedRows = new Set(this.#savedRows.values());
    const added = file.rows.filter((row) => !matchedRows.has(row)).map((row) => {
      const interval = createInterval(row);
      this.#savedRows.set(interval.id, row);
      return interval;
    });
    this.#setFile(file);
    this.intervals.rewriteHistory((all) => [...all.filter(({ id }) => !removedIds.has(id)), ...added]);
    return conflicts;
  }
}

/** Return a function that removes and returns the next of `rows` with the same cells as its argument. */
function createMatcher(rows) {
  const rowsByKey = Map.groupBy(rows, computeRowKey);
  return (row) => rowsByKey.get(computeRowKey(row))?.shift();
}

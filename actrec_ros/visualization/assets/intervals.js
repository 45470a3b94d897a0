// The intervals being edited, with undo. The state is immutable, so a step of the history is just an earlier state.
//
// An interval is {id, action, start, end, person, subject, isProposal}. `start` and `end` are null in a row for the
// whole recording. `subject` is undefined until the row is in the file; `Editor.getSubject` supplies it until then.
// `isProposal` holds until the user accepts or corrects the interval, and `proposalKey` names the proposal that it
// came from. `isPersonImplied` marks a `person` who was the only one in view, and whom the user did not choose.

/** Return whether an interval still has to be accepted or named before it can be saved. */
export const isPending = (interval) => interval.isProposal || !interval.action;

export const createInterval = (fields) =>
  ({ action: "", person: null, isProposal: false, ...fields, id: crypto.randomUUID() });

export class Intervals extends EventTarget {
  /** `subjects` maps a person to the subject that was last typed for them. */
  #state = { all: [], selectedId: null, subjects: new Map() };
  #undoStack = [];
  #redoStack = [];

  get all() { return this.#state.all; }
  get subjects() { return this.#state.subjects; }
  get selectedId() { return this.#state.selectedId; }
  get selected() { return this.all.find(({ id }) => id === this.selectedId); }
  get proposals() { return this.all.filter(({ isProposal }) => isProposal); }
  get accepted() { return this.all.filter(({ isProposal }) => !isProposal); }
  get canUndo() { return this.#undoStack.length > 0; }
  get canRedo() { return this.#redoStack.length > 0; }

  /** Apply `transform` to the list and to every step of its history, so that undo does not revert it. */
  rewriteHistory(transform) {
    const rewriteState = (state) => ({ ...state, all: transform(state.all) });
    this.#undoStack = this.#undoStack.map(rewriteState);
    this.#redoStack = this.#redoStack.map(rewriteState);
    this.#setState(rewriteState(this.#state));
  }

  select(interval) { this.#setState({ ...this.#state, selectedId: interval?.id ?? null }); }

  /** Replace the list. With `mergeUndo`, one undo reverts this change and the previous one. */
  replaceAll(all, { select = this.selected, subjects = this.subjects, mergeUndo = false } = {}) {
    if (!mergeUndo) this.#undoStack.push(this.#state);
    this.#redoStack = [];
    this.#setState({ all, selectedId: select?.id ?? null, subjects });
  }

  add(fields) {
    const interval = createInterval(fields);
    this.replaceAll([...this.all, interval], { select: interval });
  }

  /** Change `fields` of the selected interval, which also accepts it. */
  editSelected(fields, options) {
    const { selected } = this;
    const edited = { ...selected, ...fields, isProposal: false };
    this.replaceAll(this.all.map((interval) => (interval === selected ? edited : interval)), options);
  }

  undo() { this.#popState(this.#undoStack, this.#redoStack); }
  redo() { this.#popState(this.#redoStack, this.#undoStack); }

  #popState(source, destination) {
    if (!source.length) return;
    destination.push(this.#state);
    this.#setState(source.pop());
  }

  #setState(state) {
    this.#state = { ...state, all: state.all.toSorted((first, second) => first.start - second.start) };
    this.dispatchEvent(new Event("change"));
  }
}

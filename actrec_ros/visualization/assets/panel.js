// The labelling page's header and side panel: the selected interval's form, the actions and the proposals.

import { createElement, formatCount, getElement } from "./dom.js";
import { isPending } from "./intervals.js";

const EDGES = ["start", "end"];

export class Panel {
  #formInterval = undefined;
  #rejectedEdges = {};

  constructor(editor, sheet, palette) {
    const { intervals, recording } = editor;
    Object.assign(this, { editor, sheet, palette, intervals, recording });
    palette.add(sheet.file.actions);
    for (const edge of EDGES) getElement(edge).onchange = ({ target }) => this.#submitEdge(edge, target.valueAsNumber);
    getElement("action").onchange = ({ target }) => editor.setAction(target.value) || this.resetForm();
    getElement("subject").onchange = ({ target }) => editor.setSubject(target.value.trim());
    getElement("person").onchange = ({ target }) => {
      editor.setPerson(target.value || null);
      target.blur();
    };
    getElement("panel").oninput = () => { getElement("save").disabled = false; };
    for (const source of [intervals, recording]) source.addEventListener("change", () => this.#render());
    this.#render();
  }

  /** Whether the form holds times that the interval has rejected. */
  get hasRejectedTimes() { return Object.keys(this.#rejectedEdges).length > 0; }

  /** Show the selected interval's values, in place of anything typed. */
  resetForm() {
    const { selected } = this.intervals;
    this.#formInterval = selected;
    this.#rejectedEdges = {};
    getElement("selection").disabled = !selected;
    getElement("action").value = selected?.action ?? "";
    for (const edge of EDGES) {
      const field = getElement(edge);
      const text = selected ? this.recording.getSpan(selected)[edge].toFixed(2) : "";
      if (field.value !== text) field.value = text; // An assignment would clear the field's text selection.
      field.setCustomValidity("");
    }
    this.#renderSubject();
  }

  // A start after the end stays in its field until the new end is typed.
  #submitEdge(edge, time) {
    this.#rejectedEdges[edge] = time;
    if (!this.editor.setEdges(this.#rejectedEdges)) getElement(edge).setCustomValidity("rejected");
  }

  #render() {
    const { intervals, palette, sheet: { hasUnsavedChanges, savedCount, file } } = this;
    if (intervals.selected !== this.#formInterval) this.resetForm();
    else if (document.activeElement !== getElement("subject")) this.#renderSubject();
    if (document.activeElement !== getElement("person")) this.#renderPerson();
    palette.add(intervals.all.map(({ action }) => action));
    palette.showCounts(intervals.accepted.map(({ action }) => action));
    this.#renderProposals();
    getElement("undo").disabled = !intervals.canUndo;
    getElement("redo").disabled = !intervals.canRedo;
    getElement("save").disabled = !hasUnsavedChanges;
    const state = hasUnsavedChanges ? "Unsaved changes for" : `${savedCount} saved in`;
    getElement("status").textContent = `${state} ${file.path}`;
  }

  #renderPerson() {
    const selectedPerson = this.intervals.selected?.person ?? "";
    const people = new Set(["", ...this.recording.people.map(({ name }) => name), selectedPerson]);
    const options = [...people].map((person) => createElement("option", { value: person }, person || "anyone"));
    getElement("person").replaceChildren(...options);
    getElement("person").value = selectedPerson;
    getElement("person-field").hidden = people.size <= 2;
  }

  #renderSubject() {
    const { editor, intervals: { selected } } = this;
    const { currentPerson: person, rowsWithOtherSubject } = editor;
    const suffix = this.recording.hasSeveralPeople && person !== null ? ` of person ${person}` : "";
    const isSavedRow = selected?.subject !== undefined;
    getElement("subject-title").textContent = isSavedRow ? "Subject" : `Subject for new rows${suffix}`;
    getElement("subject").value = editor.getSubject(selected ?? { person, start: editor.player.time });
    getElement("share").hidden = !rowsWithOtherSubject.length;
    getElement("share").textContent = `Also for the ${formatCount(rowsWithOtherSubject.length, "other row")}${suffix}`;
  }

  #renderProposals() {
    const { intervals, editor: { defaultAction }, sheet: { discardedProposals } } = this;
    const pending = intervals.all.filter(isPending);
    const hasUnnamed = pending.some(({ action }) => !action);
    getElement("proposals").hidden = !pending.length;
    getElement("pending-count").textContent = `To accept or name: ${pending.length}`;
    getElement("accept").textContent = defaultAction && hasUnnamed ? `All are ${defaultAction}` : "Accept all";
    getElement("accept").disabled = !pending.some(({ action }) => action || defaultAction);
    getElement("discard").disabled = !intervals.proposals.length;
    getElement("restore").hidden = !discardedProposals.length;
    getElement("restore").textContent = `Bring back ${formatCount(discardedProposals.length, "proposal")}`;
  }
}

// The draft: all that the user has done and the labels file does not hold. It outlasts a reload or a restart.
//
// It is stored as a flat map of entries. A tab sends only the entries that it has changed, so the edits of several
// tabs are merged.

import { getJson, postJson } from "./requests.js";

const SECTIONS = ["changes", "subjects", "handledProposals"];

export class Draft {
  /** The JSON text of each entry, as this tab last read or wrote it. */
  #syncedEntries = new Map();

  /** Return the stored content with `patch` applied: a Map for each of `SECTIONS`. */
  async load(patch = {}) {
    const stored = await getJson("draft");
    this.#syncedEntries = new Map(Object.entries(stored).map(([key, value]) => [key, JSON.stringify(value)]));
    const content = Object.fromEntries(SECTIONS.map((section) => [section, new Map()]));
    for (const [entryKey, value] of Object.entries({ ...stored, ...patch })) {
      const [section, key] = JSON.parse(entryKey);
      if (value !== null) content[section].set(key, value);
    }
    return content;
  }

  /** Return the entries in which `content` differs from the stored draft. A null value deletes an entry. */
  createPatch(content) {
    const entries = serializeEntries(content);
    const changedKeys = [...this.#syncedEntries.keys(), ...entries.keys()]
      .filter((key) => entries.get(key) !== this.#syncedEntries.get(key));
    return Object.fromEntries(changedKeys.map((key) => [key, JSON.parse(entries.get(key) ?? null)]));
  }

  async store(content) {
    const patch = this.createPatch(content);
    if (Object.keys(patch).length) await postJson("draft", patch);
    this.#syncedEntries = serializeEntries(content);
  }
}

function serializeEntries(content) {
  return new Map(SECTIONS.flatMap((section) =>
    [...content[section]].map(([key, value]) => [JSON.stringify([section, key]), JSON.stringify(value)])));
}

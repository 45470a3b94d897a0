// The action names of a page, each with a button, a number key and a colour.

import { createElement, getElement } from "./dom.js";

const UNNAMED_COLOUR = "#aab3c0";
const GOLDEN_ANGLE_DEG = 137.5;
const KEY_COUNT = 9;

export const normalizeAction = (text) => text.normalize().trim().replace(/\s+/g, " ").toLowerCase();

export class ActionPalette {
  /** Names are only ever appended, so that each keeps its key and its colour. */
  #names = [];
  #onChoose;

  /** `onChoose` receives the name whose button or number key is pressed. */
  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /** The commands of the keys 1 to 9. */
  get keys() {
    const chooseIndex = (index) => index < this.#names.length && this.#onChoose(this.#names[index]);
    return Object.fromEntries(Array.from({ length: KEY_COUNT }, (_, index) => [index + 1, () => chooseIndex(index)]));
  }

  getColour(name) {
    return name ? `hsl(${(205 + this.#names.indexOf(name) * GOLDEN_ANGLE_DEG) % 360} 75% 62%)` : UNNAMED_COLOUR;
  }

  // Existing buttons are never replaced, because one that is replaced during a press misses its click.
  add(names) {
    for (const name of names) {
      if (!name || this.#names.includes(name)) continue;
      const number = this.#names.push(name);
      const key = createElement("kbd", {}, number <= KEY_COUNT ? `${number} ` : "");
      const onclick = () => this.#onChoose(name);
      const button = createElement("button", { onclick }, key, name, createElement("small"));
      button.style.setProperty("--colour", this.getColour(name));
      getElement("actions").append(button);
      getElement("action-names").append(new Option(name));
    }
  }

  /** Show on each button how often its name occurs in `usedNames`. */
  showCounts(usedNames) {
    this.#names.forEach((name, index) => {
      const count = usedNames.filter((usedName) => usedName === name).length;
      getElement("actions").children[index].lastChild.textContent = count ? ` ×${count}` : "";
    });
  }
}

// Keyboard and button handling that the pages share.

import { getElement, hideMessage, showError } from "./dom.js";

/** The keys that repeat while they are held. Any other would edit several items by accident. */
const REPEATING_KEYS = new Set(["arrowleft", "arrowright", "arrowup", "arrowdown", "+", "=", "-", "z", "y"]);

// This is registered on import, so that it also shows a failure while the page starts.
addEventListener("error", ({ error }) => error && showError(error));

/**
 * Bind commands to buttons and keys.
 *
 * `buttons` maps element ids to commands. The other maps have lower-case `KeyboardEvent.key` values: `keys` apply
 * outside form fields, `controlKeys` there with Ctrl or Meta, `fieldKeys` inside fields, and `fieldControlKeys` there
 * with Ctrl or Meta. Each command receives its event.
 */
export function bindCommands({ buttons, keys, controlKeys = {}, fieldKeys = {}, fieldControlKeys = {} }) {
  function findCommand({ target, ctrlKey, metaKey, altKey, isComposing }, key) {
    const isInField = target.matches("input, select");
    if (altKey || isComposing) return undefined;
    if (ctrlKey || metaKey) return (isInField ? fieldControlKeys : controlKeys)[key];
    if (target.matches("button") && (key === "enter" || key === " ")) return undefined;
    return (isInField ? fieldKeys : keys)[key];
  }

  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    const command = findCommand(event, key);
    if (!command) return;
    event.preventDefault();
    if (!event.repeat || REPEATING_KEYS.has(key)) command(event);
  });
  addEventListener("click", filterButtonClick, { capture: true });
  for (const [id, command] of Object.entries({ dismiss: hideMessage, ...buttons })) getElement(id).onclick = command;
}

// A command usually selects the next item, to which the second click of a double click would apply it too.
function filterButtonClick(event) {
  const button = event.target.closest("button");
  if (!button || !event.detail) return;
  button.blur(); // Later keys are for the page, not for the button.
  if (event.detail > 1 && !("repeats" in button.dataset)) event.stopPropagation();
}

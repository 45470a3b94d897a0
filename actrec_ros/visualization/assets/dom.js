// DOM helpers that the pages share. Text enters a page only as text nodes.

export const getElement = (id) => document.getElementById(id);

export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Call `onMove` with each pointer event until the button is released, then call `onRelease`. */
export function trackDrag(onMove, onRelease = () => {}) {
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const endDrag = () => {
    controller.abort();
    onRelease();
  };
  addEventListener("pointermove", onMove, options);
  addEventListener("pointerup", endDrag, options);
  addEventListener("pointercancel", endDrag, options);
}

/** Show `text` in the banner, with the optional control whose id is `controlId`. */
export function showMessage(text, controlId = "") {
  getElement("banner").hidden = !text;
  getElement("problem").textContent = text;
  for (const control of document.querySelectorAll("#banner .optional")) control.hidden = control.id !== controlId;
}

export const hideMessage = () => showMessage("");

/** Show an error's message. Its `cause` may be the id of a control that resolves it. */
export const showError = (error) => showMessage(error.message, error.cause);

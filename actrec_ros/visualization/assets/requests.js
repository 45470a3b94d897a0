// JSON requests to the command that serves the page.

/** The command has exited, or has been restarted under another address. */
export class ServerStoppedError extends Error {
  constructor() {
    super(`The command has stopped. ${document.body.dataset.restartAdvice}`, { cause: "address" });
  }
}

async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (!response || response.status === 403) throw new ServerStoppedError();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const getJson = (url) => sendRequest(url, {});

export const postJson = (url, body) =>
  sendRequest(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Runs asynchronous tasks one at a time, so that each sees the result of those before it. */
export class TaskQueue {
  #tail = Promise.resolve();

  run(task) {
    const result = this.#tail.then(task);
    this.#tail = result.catch(() => {});
    return result;
  }
}

// The playhead, its controls, and the image at it, which the server renders.

import { clamp, getElement, trackDrag } from "./dom.js";

const DRAG_PX_PER_RAD = 150;

export class Player extends EventTarget {
  recording;
  time;
  #playback = null; // an object that identifies the running playback
  #yawRad = 0;
  #camera = "";
  #requestedUrl = "";
  #isLoading = false;

  constructor(recording) {
    super();
    const loadNextImage = () => {
      this.#isLoading = false;
      this.#requestImage();
    };
    getElement("image").addEventListener("load", loadNextImage);
    getElement("image").addEventListener("error", loadNextImage);
    getElement("stage").onpointerdown = (event) => this.#handlePress(event);
    getElement("play").onclick = () => this.toggle();
    getElement("speed").onchange = ({ target }) => target.blur();
    new ResizeObserver(() => this.#requestImage()).observe(getElement("stage"));
    this.load(recording);
  }

  /** The commands of the playback keys. */
  get keys() {
    return {
      " ": () => this.toggle(),
      arrowleft: ({ shiftKey }) => (shiftKey ? this.pause(this.time - 1) : this.#stepFrames(-1)),
      arrowright: ({ shiftKey }) => (shiftKey ? this.pause(this.time + 1) : this.#stepFrames(1)),
      home: () => this.pause(this.recording.start),
      end: () => this.pause(this.recording.end),
    };
  }

  /** What the pointer can do on the image. */
  get hint() {
    if (this.recording.can_rotate) return "Drag the figure to rotate it.";
    return this.recording.tiles.length > 1 ? "Click a view to enlarge it." : "";
  }

  /** Show the first frame of `recording`, of which at least that frame has been read. */
  load(recording) {
    this.recording = recording;
    this.#selectCamera("");
    recording.addEventListener("change", () => this.#showClock());
    getElement("stage").classList.toggle("rotatable", recording.can_rotate);
    getElement("stage").classList.toggle("mosaic", recording.tiles.length > 1);
    this.pause(recording.start);
  }

  toggle() {
    if (this.#playback) this.pause();
    else this.play();
  }

  pause(time = this.time) {
    this.#playback = null;
    this.#seek(time);
  }

  play(startTime = this.time < this.recording.end ? this.time : this.recording.start, stopTime = Infinity) {
    const playback = {};
    let previousMs = performance.now();
    const advance = () => {
      if (this.#playback !== playback) return;
      const nowMs = performance.now();
      const time = this.time + ((nowMs - previousMs) / 1000) * getElement("speed").value;
      const endTime = Math.min(stopTime, this.recording.end);
      previousMs = nowMs;
      if (time >= endTime) return this.pause(endTime);
      this.#seek(time);
      requestAnimationFrame(advance);
    };
    this.#playback = playback;
    this.#seek(startTime);
    requestAnimationFrame(advance);
  }

  #seek(time) {
    this.time = clamp(time, this.recording.start, this.recording.end);
    this.#requestImage();
    this.#showClock();
    this.dispatchEvent(new Event("change"));
  }

  #stepFrames(count) {
    const { times } = this.recording;
    this.pause(times[clamp(this.recording.findFrame(this.time) + count, 0, times.length - 1)]);
  }

  #showClock() {
    const { time, recording } = this;
    getElement("play").textContent = this.#playback ? "Pause" : "Play";
    const frame = recording.findFrame(time);
    getElement("clock").value = `${time.toFixed(2)} / ${recording.end.toFixed(2)} s, frame ${frame}`;
  }

  // A drag rotates a figure. A click on a camera's tile shows it alone, and the next click shows all again.
  #handlePress(press) {
    if (this.recording.can_rotate) {
      trackDrag(({ movementX }) => {
        this.#yawRad -= movementX / DRAG_PX_PER_RAD;
        this.#requestImage();
      });
    } else {
      this.#selectCamera(this.#camera ? "" : this.#findTile(press)?.camera ?? "");
      this.#requestImage();
    }
  }

  #findTile({ clientX, clientY }) {
    const { naturalWidth, naturalHeight } = getElement("image");
    const box = getElement("stage").getBoundingClientRect();
    const scale = Math.min(box.width / naturalWidth, box.height / naturalHeight);
    const x = 0.5 + (clientX - box.left - box.width / 2) / (naturalWidth * scale);
    const y = 0.5 + (clientY - box.top - box.height / 2) / (naturalHeight * scale);
    return this.recording.tiles
      .find(({ left, top, right, bottom }) => left <= x && x < right && top <= y && y < bottom);
  }

  #selectCamera(camera) {
    this.#camera = camera;
    getElement("stage").classList.toggle("enlarged", camera !== "");
  }

  // One request at a time, so that a slow connection skips frames and never lags.
  #requestImage() {
    const { clientWidth, clientHeight } = getElement("stage");
    const url = this.recording.getImageUrl({
      frame: this.recording.findFrame(this.time),
      yaw: this.#yawRad.toFixed(2),
      camera: this.#camera,
      width: Math.round(clientWidth * devicePixelRatio),
      height: Math.round(clientHeight * devicePixelRatio),
    });
    if (this.#isLoading || url === this.#requestedUrl) return;
    this.#isLoading = true;
    this.#requestedUrl = url;
    getElement("image").src = url;
  }
}

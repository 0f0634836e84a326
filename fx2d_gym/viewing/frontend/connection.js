// The requests of all the views of one widget in this page. The next is sent once the last is answered, so a slow
// kernel slows the picture. One that gets no answer is repeated, less and less often, so little queues up.
const FRAME_MS = 1000 / 40;
const BUSY_MS = 500;
const [FIRST_RETRY_MS, LONGEST_RETRY_MS] = [2000, 16000];
const NOTICES = {
  busy: "The kernel is busy. This continues when the running cell ends.",
  silent: "The kernel is busy or disconnected. Trying again…",
  gone: "The kernel was restarted or shut down. Run the cell again.",
};

class Connection {
  #model;
  #timer;
  #page = Math.random();
  #views = new Set();
  #events = []; // [number, name, ...values], until they are acknowledged
  #eventCount = 0;
  #requestCount = 0;
  #unanswered = 0;
  #due = 0;
  #running = true;
  #stale = true;
  #holder = null; // the view in which the pointer is down

  constructor(model) {
    this.#model = model;
    model.on("msg:custom", (reply, buffers) => this.#receive(reply, buffers));
    // Jupyter's sign of a restart, which a paused widget would otherwise miss.
    model.on("comm_live_update", () => ([this.#stale, this.#due] = [true, 0]));
  }

  // A view has `visible`, `show(frame, picture, samples, settled)` and `notify(text, gone)`.
  attach(view) {
    if (!this.#views.size) this.#timer = setInterval(() => this.#poll(), FRAME_MS);
    this.#views.add(view);
    this.#stale = true;
  }

  detach(view) {
    this.#views.delete(view);
    if (this.#holder === view) this.point(view, "release", 0, 0, 0);
    if (!this.#views.size) clearInterval(this.#timer);
  }

  send(name, ...values) {
    if (name === "move" && this.#events.at(-1)?.[1] === name) this.#events.pop();
    this.#events.push([++this.#eventCount, name, ...values]);
  }

  // While the pointer is down the requests go on, even when paused, since silence means that this page has closed.
  point(view, name, ...values) {
    this.#holder = name === "release" ? null : view;
    this.send(name, ...values);
  }

  #poll() {
    const now = performance.now();
    const watched = !document.hidden && [...this.#views].some((view) => view.visible);
    const wanted = this.#events.length || this.#holder || (watched && (this.#running || this.#stale));
    if (now < this.#due || !wanted) return;
    this.#due = now + Math.min(FIRST_RETRY_MS * 2 ** this.#unanswered, LONGEST_RETRY_MS);
    try {
      this.#model.send({ page: this.#page, number: ++this.#requestCount, events: this.#events });
    } catch {
      return this.#notify(NOTICES.gone, true); // Jupyter refuses to send over the comm of a kernel that has ended
    }
    if (this.#unanswered++) this.#notify(NOTICES.silent);
  }

  async #receive(reply, buffers) {
    const ours = reply.page === this.#page;
    if (ours) this.#events = this.#events.filter(([number]) => number > reply.obeyed);
    if (reply.busy) this.#notify(NOTICES.busy);
    else {
      [this.#running, this.#stale] = [!reply.error && !reply.paused, false];
      this.#notify(reply.error ?? "");
      if (!reply.error) await this.#show(reply, buffers);
    }
    if (!ours) return;
    const wait = reply.number < this.#requestCount ? FIRST_RETRY_MS : reply.busy ? BUSY_MS : 0;
    [this.#unanswered, this.#due] = [0, performance.now() + wait];
  }

  async #show(frame, [png, numbers]) {
    const picture = await createImageBitmap(new Blob([png]));
    // A copy, since Jupyter's buffers are not aligned.
    const samples = new Float32Array(numbers.buffer.slice(numbers.byteOffset, numbers.byteOffset + numbers.byteLength));
    for (const view of this.#views) view.show(frame, picture, samples, !this.#events.length);
    picture.close();
  }

  #notify(text, gone = false) {
    for (const view of this.#views) view.notify(text, gone);
  }
}

// The player and its timeline. All text reaches the page through textContent, so it stays text.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds) {
  const tenths = Math.floor(seconds * 10 + 1e-3), hours = Math.floor(tenths / 36000);
  const minutes = Math.floor(tenths / 600) % 60, rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// Browsers round times, so a seek aims just inside a span, never at the last frame of the shot before it.
const INSIDE = 0.005;
// Play stops this much before a span's end, since the next check may come a frame late.
const EARLY = 0.07;
const EDGE_PIXELS = 6;

class Player {
  constructor(find) {
    this.find = find;
    this.video = find("video");
    this.timeline = find("#timeline");
    this.spans = [];
    this.video.onclick = find("#play").onclick = () => this.toggle();
    this.video.onerror = () => this.cover("This video cannot be played. If its file was moved, add it again.");
    find("#timeline img").onload = find("#timeline img").onerror = (event) => (event.target.hidden = event.type === "error");
    find("#mark-in").onclick = () => this.mark(0);
    find("#mark-out").onclick = () => this.mark(1);
    find("#remove").onclick = () => this.remove();
    this.timeline.onpointerdown = (event) => this.drag(event);
    // Hidden tabs get no animation frames, but still play.
    this.video.ontimeupdate = () => this.follow();
    const everyFrame = () => {
      this.follow();
      if (this.video.isConnected) requestAnimationFrame(everyFrame);
    };
    requestAnimationFrame(everyFrame);
  }

  // With `confined`, nothing outside the film's window is ever shown, nor where in the film it lies.
  open(film, spans, { confined, editable }) {
    Object.assign(this, { film, confined, editable, spans: spans.map((span) => [...span]), current: -1, draft: null });
    this.video.pause();
    this.find("#controls").hidden = !film;
    if (!film) return this.cover("No video in this step. Judge the question and its options alone.");
    [this.from, this.to] = film.window ? [film.window[0], Math.min(film.window[1], film.duration)] : [0, film.duration];
    this.cover("");
    const source = `films/${film.sha256}`, strip = this.find("#timeline img"), length = this.to - this.from;
    if (this.video.getAttribute("src") !== source || this.video.error) this.video.src = source;
    if (confined) strip.hidden = true;
    else strip.src = `${source}/thumbnails`;
    Object.assign(strip.style, { left: `${(-100 * this.from) / length}%`, width: `${(100 * film.duration) / length}%` });
    this.find("#film-name").textContent = film.name ?? "";
    this.find("#marking").hidden = !editable;
    if (this.spans.length) this.tour(0);
    else this.seek(this.from);
    this.draw();
    this.video.onloadeddata = this.video.onseeked = () => (this.video.style.visibility = "");
    this.video.style.visibility = "hidden";
  }

  cover(text) {
    Object.assign(this.find("#no-picture"), { textContent: text, hidden: !text });
  }

  play() {
    // Before the first key press, a browser refuses to play sound. The video then waits for Space.
    this.video.play().catch(() => {});
  }

  // Play from one span on, skipping what lies between the spans.
  tour(index) {
    if (!this.spans[index]) return;
    this.seek(this.spans[index][0] + INSIDE);
    Object.assign(this, { current: index, touring: true });
    this.draw();
    if (this.spans[index][1] - this.spans[index][0] > 2 * EARLY) this.play();
    else this.video.pause();
  }

  seek(time) {
    this.touring = this.confined;
    const last = this.to - (this.confined ? EARLY : 0);
    this.video.currentTime = Math.max(this.from + (this.confined ? INSIDE : 0), Math.min(last, time));
  }

  nudge(seconds) {
    if (this.film) this.seek(this.video.currentTime + seconds);
  }

  toggle() {
    if (!this.film) return;
    if (!this.video.paused) return this.video.pause();
    const span = this.spans[this.current];
    if (this.touring && span && this.video.currentTime >= span[1] - 2 * EARLY) {
      if (this.confined) return this.tour(0);
      this.touring = false;
    }
    this.play();
  }

  follow() {
    if (!this.film) return;
    const time = this.video.currentTime, span = this.spans[this.current];
    if (this.touring && span && !this.video.paused && !this.video.seeking && time >= span[1] - EARLY) {
      if (this.spans[this.current + 1]) this.tour(this.current + 1);
      else this.video.pause();
    }
    if (!this.touring && !this.draft && !this.dragging) {
      const inside = this.spans.findIndex(([start, end]) => start <= time && time <= end);
      if (inside >= 0 && !(span && span[0] <= time && time <= span[1])) {
        this.current = inside;
        this.draw();
      }
    }
    const zero = this.confined ? this.from : 0;
    const shown = `${clock(Math.max(0, time - zero))} / ${clock(this.to - zero)}${this.video.paused}`;
    if (shown === this.shown) return;
    this.shown = shown;
    this.find("#clock").textContent = shown.replace(/true|false/, "");
    this.find("#play span").textContent = this.video.paused ? "Play" : "Pause";
    this.find("#playhead").style.left = this.place(time);
  }

  place(time) {
    return `${(100 * (time - this.from)) / (this.to - this.from)}%`;
  }

  draw() {
    const shown = this.confined ? [] : [...this.spans, ...(this.draft ? [this.draft] : [])];
    const className = (index) => (index === this.current || shown[index] === this.draft ? "now" : "");
    this.find("#spans").replaceChildren(
      ...shown.map(([start, end], index) => {
        const box = element("div", { className: className(index) });
        Object.assign(box.style, { left: this.place(start), width: this.place(this.from + end - start) });
        return box;
      }),
    );
    this.find("#chips").replaceChildren(
      ...shown.map((span, index) => {
        const text = span === this.draft ? `${clock(span[0])} – press O to end` : span.map(clock).join(" – ");
        return element("button", { className: className(index), textContent: text, onclick: () => this.tour(index) });
      }),
    );
  }

  // Edge 0 is a start and edge 1 an end.
  mark(edge) {
    if (!this.editable) return;
    const time = Math.min(this.to, Math.round(this.video.currentTime * 1000) / 1000), span = this.spans[this.current];
    this.touring = false;
    if (this.draft && edge === 1) this.keep([this.draft[0], time]);
    else if (!this.draft && span && span[0] <= time && (edge === 1 || time <= span[1])) span[edge] = time;
    else if (edge === 0) Object.assign(this, { draft: [time, time], current: -1 });
    this.draw();
  }

  keep(span) {
    span.sort((a, b) => a - b);
    this.spans = [...this.spans.filter((other) => other !== span), span].sort((a, b) => a[0] - b[0]);
    Object.assign(this, { draft: null, current: this.spans.indexOf(span) });
  }

  remove() {
    if (!this.editable) return;
    if (!this.draft && this.current >= 0) this.spans.splice(this.current, 1);
    Object.assign(this, { draft: null, current: -1, touring: false });
    this.draw();
  }

  drag(down) {
    const box = this.timeline.getBoundingClientRect(), perPixel = (this.to - this.from) / box.width;
    const timeAt = (event) => Math.round((this.from + Math.max(0, Math.min(box.width, event.clientX - box.left)) * perPixel) * 100) / 100;
    const pressed = timeAt(down), away = ([span, edge]) => Math.abs(span[edge] - pressed);
    const edges = this.spans.flatMap((span) => [[span, 0], [span, 1]]).filter((each) => away(each) < EDGE_PIXELS * perPixel);
    const [span, edge] = edges.sort((a, b) => away(a) - away(b))[0] ?? [[pressed, pressed], 1];
    const fixed = span[1 - edge];
    this.seek(pressed);
    this.timeline.setPointerCapture(down.pointerId);
    this.timeline.onpointermove = (event) => {
      if (!(this.dragging ||= Math.abs(event.clientX - down.clientX) > 3)) return;
      this.seek(timeAt(event));
      if (!this.editable) return;
      span.splice(0, 2, fixed, Math.min(this.to, timeAt(event)));
      this.keep(span);
      this.draw();
    };
    this.timeline.onlostpointercapture = () => (this.timeline.onpointermove = this.dragging = null);
  }
}

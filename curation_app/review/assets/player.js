// The player. It has two video elements: while one shows, the other loads the next case.

// Browsers round times, so a seek aims just inside a span, never at the last frame of the shot before it.
const INSIDE = 0.005;
// Play stops this much before a span's end, since the next check may come a frame late.
const EARLY = 0.07;
const AROUND_A_MOMENT = 1, NUDGE = 0.2, STEPPING = 8, SPEEDS = [0.25, 0.5, 1, 1.5, 2, 3, 4];
const REPEATING = ["arrowleft", "arrowright", ",", ".", "j", "k"];
const NO_MARKS = { cues: [], events: [] };

// What is played of a span: the middle of one that is longer than `most`, and a little around a moment.
function passage([start, end], most = Infinity) {
  const spare = end - start < 4 * EARLY ? -AROUND_A_MOMENT : Math.max(0, end - start - most) / 2;
  return [start + spare, end - spare];
}

function opening({ video, spans, glimpse }) {
  return Math.max(video.window?.[0] ?? 0, spans.length ? passage(spans[0], glimpse)[0] : 0) + INSIDE;
}

class Player {
  constructor(find) {
    Object.assign(this, { find, spans: [], speed: 1, subtitles: true, marks: NO_MARKS, fetched: new Map() });
    [this.video, this.spare] = find("#screen").querySelectorAll("video");
    this.timeline = new Timeline(this, find);
    for (const video of [this.video, this.spare]) {
      video.onclick = () => this.toggle();
      video.onerror = () => video === this.video && this.cover("This video cannot be played. If its file was moved or touched, a curator must add it again.");
      video.onloadeddata = video.onseeked = () => video.classList.add("ready");
      // Hidden tabs get no animation frames, but still play.
      video.ontimeupdate = () => this.follow();
    }
    find("#controls").querySelectorAll("[data-key]").forEach((button) => {
      button.onclick = () => this.action(button.dataset.key, { shiftKey: "shift" in button.dataset })?.();
    });
    const everyFrame = () => {
      if (!this.video.isConnected) return this.video.pause();
      this.follow();
      requestAnimationFrame(everyFrame);
    };
    requestAnimationFrame(everyFrame);
  }

  // A film with no name is a clip: it has no subtitles, thumbnails or place in a film.
  open({ video: film, spans = [], glimpse, faces = [] }, { editable = false, autoplay = true } = {}) {
    Object.assign(this, { film, editable, glimpse, faces, spans: spans.map((span) => [...span]), current: -1, draft: null, looping: false });
    this.video.pause();
    this.find("#controls").hidden = !film;
    this.cover(film ? "" : "No video in this step. Judge the question and its options alone.");
    if (!film) return;
    [this.from, this.to] = film.window ? [film.window[0], Math.min(film.window[1], film.duration)] : [0, film.duration];
    const start = opening({ video: film, spans, glimpse });
    if (this.loading?.url === film.url && this.loading.start === start && !this.spare.error) [this.video, this.spare] = [this.spare, this.video];
    else this.load(this.video, film.url, start);
    this.loading = null;
    this.video.classList.add("shown");
    this.spare.classList.remove("shown");
    this.video.playbackRate = this.speed;
    this.find("#film-name").textContent = film.name ?? "";
    this.find("#marking").hidden = !editable;
    this.marks = NO_MARKS;
    if (film.name) this.fetch("marks").then((marks) => film === this.film && ((this.marks = marks ?? NO_MARKS), this.draw()));
    this.playing = this.spans.length ? { most: glimpse, onward: true } : null;
    this.current = this.spans.length ? 0 : -1;
    this.timeline.open();
    if (autoplay && this.spans.length) this.play();
  }

  preload(next) {
    if (!next?.video) return;
    const loading = { url: next.video.url, start: opening(next) };
    if (loading.url !== this.loading?.url || loading.start !== this.loading.start) this.load(this.spare, loading.url, loading.start);
    this.loading = loading;
  }

  load(video, url, time) {
    video.classList.remove("ready");
    if (video.getAttribute("src") !== `/${url}` || video.error) video.src = `/${url}`;
    video.currentTime = time;
  }

  fetch(what) {
    const url = `/${this.film.url}/${what}`;
    if (this.fetched.size > 40) this.fetched.clear();
    if (!this.fetched.has(url)) this.fetched.set(url, fetch(url).then((response) => response.json()).catch(() => void this.fetched.delete(url)));
    return this.fetched.get(url);
  }

  cover(text) {
    Object.assign(this.find("#no-picture"), { textContent: text, hidden: !text });
  }

  action(name, { shiftKey: shift }) {
    if (!this.film) return;
    const count = this.spans.length, editing = this.editable && {
      i: () => this.mark(0),
      o: () => this.mark(1),
      x: () => this.remove(),
      j: () => this.nudge(Number(shift), -NUDGE),
      k: () => this.nudge(Number(shift), NUDGE),
    };
    return {
      " ": () => this.toggle(),
      arrowleft: () => this.seek(this.video.currentTime - (shift ? 10 : 1)),
      arrowright: () => this.seek(this.video.currentTime + (shift ? 10 : 1)),
      ",": () => this.step(-1),
      ".": () => this.step(1),
      p: () => this.show((Math.max(0, this.current) + count - 1) % count),
      n: () => this.show((this.current + 1) % count),
      l: () => this.loop(),
      "-": () => this.hurry(-1),
      "+": () => this.hurry(1),
      "=": () => this.hurry(1),
      z: () => this.timeline.zoom(shift ? 1 / 3 : 3),
      t: () => ((this.subtitles = !this.subtitles), this.draw()),
      ...editing,
    }[name];
  }

  play() {
    // Before the first key press, a browser refuses to play sound. The video then waits for Space.
    this.video.play().catch(() => {});
  }

  // Play one span whole; or, with `onward`, at most `most` of it and of each after it.
  show(index, playing = {}) {
    if (!this.spans[index]) return;
    this.seek(passage(this.spans[index], playing.most)[0] + INSIDE);
    Object.assign(this, { current: index, playing });
    this.draw();
    this.play();
  }

  seek(time) {
    this.playing = null;
    this.video.currentTime = Math.max(this.from + INSIDE, Math.min(this.to - INSIDE, time));
  }

  // Frames may come at any rate, so their times are asked of the server.
  async step(by) {
    const { video, film } = this, block = Math.floor(video.currentTime / STEPPING) * STEPPING;
    video.pause();
    const times = film.name && (await this.fetch(`frames?start=${block - STEPPING / 2}&end=${block + 1.5 * STEPPING}`));
    if (!times?.length) return this.seek(video.currentTime + by / 25);
    const time = times[times.findLastIndex((each) => each <= video.currentTime + 1e-4) + by];
    if (film === this.film) this.seek(time === undefined ? video.currentTime + by : time + INSIDE / 2);
  }

  toggle() {
    if (!this.video.paused) return this.video.pause();
    if (this.video.currentTime < this.to - 2 * EARLY) return this.play();
    this.seek(this.from);
    this.play();
  }

  loop() {
    if ((this.looping = !this.looping)) this.show(Math.max(0, this.current));
    this.draw();
  }

  hurry(by) {
    this.video.playbackRate = this.speed = SPEEDS[SPEEDS.indexOf(this.speed) + by] ?? this.speed;
    this.draw();
  }

  follow() {
    const { video, film, playing } = this, span = this.spans[this.current];
    if (!film) return;
    const time = video.currentTime, running = !video.paused && !video.seeking, early = EARLY * Math.max(1, this.speed);
    if (running && span && playing && time >= Math.min(this.to, passage(span, playing.most)[1]) - early) {
      if (this.looping) this.show(this.current);
      else if (playing.onward && this.spans[this.current + 1]) this.show(this.current + 1, playing);
      else (this.playing = null), video.pause();
    } else if (running && time >= this.to - early) video.pause();
    if (!playing && !this.draft && !this.timeline.dragging && !(span && span[0] - INSIDE <= time && time <= span[1] + INSIDE)) {
      const inside = this.spans.findIndex(([start, end]) => start <= time && time <= end);
      if (inside >= 0) (this.current = inside), this.draw();
    }
    const state = `${time} ${video.paused} ${video.videoWidth} ${video.clientWidth}`;
    if (state === this.state) return;
    this.timeline.follow(time, time !== this.time);
    Object.assign(this, { state, time });
    this.find("#clock").textContent = `${clock(time, video.paused ? 2 : 1)} / ${clock(this.to, 0)}`;
    this.find("#play span").textContent = video.paused ? "Play" : "Pause";
    this.overlay(time);
  }

  overlay(time) {
    const said = this.subtitles ? this.marks.cues.filter(([start, end]) => start <= time && time < end) : [];
    this.find("#subtitles").replaceChildren(...said.map(([, , text]) => element("span", { textContent: text, dir: "auto" })));
    const { videoWidth: width, videoHeight: height, clientWidth, clientHeight } = this.video;
    const scale = Math.min(clientWidth / width, clientHeight / height), away = ([second]) => Math.abs(second + 0.5 - time);
    const names = this.faces.filter(({ start, end }) => start <= time && time < end).map(({ name, boxes }) => {
      const [, [left, top, right]] = boxes.reduce((a, b) => (away(b) < away(a) ? b : a)), tag = element("span", { textContent: name });
      tag.style.left = `${clientWidth / 2 + ((left + right) / 2 - 0.5) * width * scale}px`;
      tag.style.top = `${Math.max(28, clientHeight / 2 + (top - 0.5) * height * scale)}px`;
      return tag;
    });
    this.find("#names").replaceChildren(...names);
  }

  draw() {
    if (!this.film) return;
    this.state = null;
    this.timeline.draw();
    const shown = this.film.name ? [...this.spans, ...(this.draft ? [this.draft] : [])] : [];
    this.find("#chips").replaceChildren(
      ...shown.map((span, index) => {
        const times = [...new Set(span.map((time) => clock(time)))].join(" – ");
        const className = index === this.current || span === this.draft ? "now" : "";
        return element("button", { className, textContent: span === this.draft ? `${times} – press O to end` : times, onclick: () => this.show(index) });
      }),
    );
    this.find("#speed").textContent = `${this.speed}×`;
    this.find("#loop").ariaPressed = this.looping;
    this.find("#loop").hidden = !this.spans.length;
    Object.assign(this.find("#captions"), { ariaPressed: this.subtitles, hidden: !this.marks.cues.length });
    this.onchange?.();
  }

  // Edge 0 is a start and edge 1 an end.
  mark(edge) {
    const time = Math.min(this.to, Math.round(this.video.currentTime * 1000) / 1000), span = this.spans[this.current];
    this.playing = null;
    if (this.draft && edge === 1) return this.keep([this.draft[0], time]);
    if (!this.draft && span && span[0] <= time && (edge === 1 || time <= span[1])) span[edge] = time;
    else if (edge === 0) Object.assign(this, { draft: [time, time], current: -1 });
    this.draw();
  }

  nudge(edge, by) {
    const span = this.spans[this.current];
    if (!span) return;
    const [least, most] = edge ? [span[0], this.to] : [this.from, span[1]];
    span[edge] = Math.max(least, Math.min(most, Math.round((span[edge] + by) * 1000) / 1000));
    this.keep(span);
    if (this.looping) return;
    this.video.pause();
    this.seek(span[edge] + (edge ? -INSIDE : INSIDE) / 2);
  }

  keep(span) {
    span.sort((a, b) => a - b);
    this.spans = [...this.spans.filter((other) => other !== span), span].sort((a, b) => a[0] - b[0]);
    Object.assign(this, { draft: null, current: this.spans.indexOf(span) });
    this.draw();
  }

  remove() {
    if (!this.draft && this.current >= 0) this.spans.splice(this.current, 1);
    Object.assign(this, { draft: null, current: -1, playing: null, looping: false });
    this.draw();
  }

  replace(spans) {
    this.spans = spans.map((span) => [...span]);
    this.show(0, { most: this.glimpse, onward: true });
  }
}

// The timeline: thumbnails, events and spans over the part of the film that is in view.

const EDGE_PIXELS = 6, NARROWEST_VIEW = 4, THUMBNAIL_DELAY_MS = 120;

class Timeline {
  constructor(player, find) {
    Object.assign(this, { player, find, bar: find("#timeline"), strip: find("#timeline img") });
    this.strip.onload = () => {
      this.pictured = this.asked;
      this.draw();
    };
    this.bar.onpointerdown = (event) => this.drag(event);
    this.bar.onwheel = (event) => {
      event.preventDefault();
      const sideways = event.shiftKey ? event.deltaY || event.deltaX : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      if (sideways) this.look(this.view[0] + (sideways * this.length) / 1000, this.length);
      else this.zoom(2 ** (-event.deltaY / 300), this.timeAt(event));
    };
  }

  get length() {
    return this.view[1] - this.view[0];
  }

  open() {
    const { film, from, to } = this.player, name = `${film.url} ${from} ${to}`;
    if (name !== this.name) this.pictured = null;
    this.name = name;
    this.look(from, to - from);
  }

  look(start, length) {
    const { film, from, to } = this.player;
    length = Math.min(to - from, Math.max(NARROWEST_VIEW, length));
    start = Math.max(from, Math.min(to - length, start));
    this.view = [start, start + length];
    clearTimeout(this.fetching);
    if (film.name && `${this.view}` !== `${this.pictured}`) {
      this.fetching = setTimeout(() => {
        this.asked = this.view;
        this.strip.src = `/${film.url}/thumbnails?start=${start}&end=${start + length}`;
      }, THUMBNAIL_DELAY_MS);
    }
    this.player.draw();
  }

  zoom(factor, around = this.player.video.currentTime) {
    const length = Math.max(NARROWEST_VIEW, this.length / factor);
    this.look(around - ((around - this.view[0]) * length) / this.length, length);
  }

  place(made, [start, end]) {
    const percent = (seconds) => `${(100 * seconds) / this.length}%`;
    Object.assign(made.style, { left: percent(start - this.view[0]), width: percent(end - start) });
    return made;
  }

  draw() {
    const { spans, draft, current, marks, film } = this.player, [start, end] = this.view;
    this.strip.hidden = !this.pictured;
    if (this.pictured) this.place(this.strip, this.pictured);
    const shown = film.name ? [...spans, ...(draft ? [draft] : [])] : [];
    const box = (span, at) => this.place(element("div", { className: at === current || span === draft ? "now" : "" }), span);
    this.find("#spans").replaceChildren(...shown.map(box));
    const events = marks.events.filter((time) => start < time && time < end);
    this.find("#events").replaceChildren(...(events.length < 200 ? events : []).map((time) => this.place(element("div"), [time, time])));
    this.find("#view").replaceChildren(...this.view.map((time) => element("span", { textContent: clock(time, 0) })));
  }

  follow(time, moved) {
    if (moved && !this.dragging && (time < this.view[0] - 0.1 || time > this.view[1] + 0.1)) this.look(time - this.length / 4, this.length);
    this.find("#playhead").style.left = `${(100 * (time - this.view[0])) / this.length}%`;
  }

  timeAt(event) {
    const box = this.bar.getBoundingClientRect(), share = Math.max(0, Math.min(1, (event.clientX - box.left) / box.width));
    return Math.max(this.view[0], Math.min(this.view[1], Math.round((this.view[0] + share * this.length) * 100) / 100));
  }

  drag(down) {
    const { player, bar } = this, pressed = this.timeAt(down), away = ([span, edge]) => Math.abs(span[edge] - pressed);
    const near = (EDGE_PIXELS * this.length) / bar.getBoundingClientRect().width;
    const edges = player.spans.flatMap((span) => [[span, 0], [span, 1]]).filter((each) => away(each) < near);
    const [span, edge] = edges.sort((a, b) => away(a) - away(b))[0] ?? [[pressed, pressed], 1];
    const fixed = span[1 - edge];
    player.seek(pressed);
    bar.setPointerCapture(down.pointerId);
    bar.onpointermove = (event) => {
      if (!(this.dragging ||= Math.abs(event.clientX - down.clientX) > 3)) return;
      player.seek(this.timeAt(event));
      if (!player.editable) return;
      span.splice(0, 2, fixed, this.timeAt(event));
      player.keep(span);
    };
    bar.onlostpointercapture = () => (bar.onpointermove = this.dragging = null);
  }
}

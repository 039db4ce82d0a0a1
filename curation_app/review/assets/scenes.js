// A film's scenes on its timeline. Each change is stored at once; the server keeps boundaries on cuts and out of cues.

class Scenes extends Component {
  constructor(root, data) {
    super(root, data, "scenes", { video: data.video });
    this.scenes = [];
    this.player = new Player(this.find);
    this.player.onchange = () => this.drawLane();
    this.find("#lane").hidden = false;
    this.app.querySelectorAll("[data-action]").forEach((button) => (button.onclick = () => this.action(button.dataset.action)?.()));
    this.player.video.addEventListener("timeupdate", () => this.here !== this.drawn && this.draw());
    this.send();
  }

  get here() {
    return this.scenes.findLast(({ span }) => span[0] <= this.player.video.currentTime);
  }

  show({ video, scenes, kept }) {
    this.scenes = scenes;
    if (!this.player.film) this.player.open({ video });
    const waiting = scenes.some(({ mined, dropped }) => !mined && !dropped);
    this.find("#kept").textContent = [
      waiting && "Changed scenes get their questions at the next mining, which the Videos page can start.",
      kept && `${plural(kept, "case")} with a verdict ${kept === 1 ? "keeps its" : "keep their"} earlier scene, and can still be released.`,
    ].filter(Boolean).join(" ");
    this.draw();
  }

  draw() {
    const { player } = this;
    this.drawn = this.here;
    this.find("#drop").textContent = this.here?.dropped ? "Restore" : "Drop";
    const rows = this.scenes.map((scene, at) => {
      const [start, end] = scene.span, cases = `${plural(scene.cases, "case")}${scene.reviewed ? `, ${scene.reviewed} reviewed` : ""}`;
      const facts = [clock(end - start, 0), scene.odd_length && "not 2 to 10 minutes", scene.dropped ? "dropped" : scene.mined ? cases : "waits for questions"];
      const link = element("a", { textContent: "SRT", href: `/${player.film.url}/subtitles?start=${start}&end=${end}`, download: "" });
      return element(
        "div",
        { className: `scene ${scene === this.drawn ? "now" : ""} ${scene.dropped ? "dropped" : ""}`, onclick: (event) => event.target !== link && player.seek(start + INSIDE) },
        element("div", { className: "row" }, element("b", { textContent: `${at + 1}. ${clock(start, 0)} – ${clock(end, 0)}` }),
          element("small", { className: scene.odd_length ? "warn" : "quiet", textContent: facts.filter(Boolean).join(" · ") }), scene.opening ? link : ""),
        element("p", { className: "quiet", textContent: scene.opening || "No dialogue", dir: "auto" }),
      );
    });
    this.find("#list").replaceChildren(...rows);
    this.find("#list .now")?.scrollIntoView({ block: "nearest" });
    this.drawLane();
  }

  drawLane() {
    const { timeline } = this.player;
    if (this.dragging || !timeline.view) return;
    const boxes = this.scenes.map((scene, at) => {
      const className = `box ${scene === this.here ? "now" : ""} ${scene.dropped ? "dropped" : ""}`;
      return timeline.place(element("div", { className, textContent: at + 1, onclick: () => this.player.seek(scene.span[0] + INSIDE) }), scene.span);
    });
    const handles = this.scenes.slice(0, -1).map((scene) => {
      const handle = timeline.place(element("div", { className: "handle", title: "Drag to move this boundary" }), [scene.span[1], scene.span[1]]);
      handle.onpointerdown = (event) => this.drag(event, handle, scene);
      return handle;
    });
    this.find("#lane").replaceChildren(...boxes, ...handles);
  }

  drag(down, handle, scene) {
    const { timeline } = this.player;
    let time = null;
    this.dragging = true;
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = (event) => {
      time = timeline.timeAt(event);
      timeline.place(handle, [time, time]);
      this.player.seek(time);
    };
    handle.onlostpointercapture = () => {
      this.dragging = false;
      if (time !== null) this.edit("move", scene, time);
    };
  }

  edit(action, scene, time = 0) {
    const touched = [scene, ["merge", "move"].includes(action) && this.scenes[this.scenes.indexOf(scene) + 1]].filter(Boolean);
    const lost = touched.reduce((sum, { cases, reviewed }) => sum + cases - reviewed, 0);
    const then = action === "drop" ? "" : " New ones are written at the next mining.";
    if (lost && !confirm(`This drops ${plural(lost, "case")} that nobody has reviewed yet.${then}`)) return this.drawLane();
    this.send({ edit: { video: this.data.video, scene: scene.span, action, time } });
  }

  action(name) {
    const { here, player, scenes } = this, time = player.video.currentTime, away = ({ span }) => Math.abs(span[1] - time);
    const jump = (by) => () => player.seek((scenes[scenes.indexOf(here) + by] ?? here).span[0] + INSIDE);
    return here && {
      s: () => this.edit("split", here, time),
      b: () => this.edit("move", scenes.slice(0, -1).sort((a, b) => away(a) - away(b))[0] ?? here, time),
      m: () => this.edit("merge", here),
      d: () => this.edit(here.dropped ? "restore" : "drop", here),
      p: jump(-1),
      n: jump(1),
    }[name];
  }
}

export default mount(Scenes);

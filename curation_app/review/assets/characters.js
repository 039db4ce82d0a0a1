// The gallery: name, merge and split a film's characters.

const FACES_SHOWN = 11;

class Characters extends Component {
  constructor(root, data) {
    super(root, data, "characters", { video: data.video });
    Object.assign(this, { ticked: new Set(), chosen: new Set(), unfolded: new Set() });
    this.find("#merge").onclick = () => this.edit({ action: "merge", characters: [...this.ticked] });
    this.find("#split").onclick = () => this.edit({ action: "split", tracks: [...this.chosen] });
    this.find("#dismiss").onclick = () => {
      const faces = this.characters.flatMap(({ id, tracks }) => tracks.filter((track) => this.ticked.has(id) || this.chosen.has(track.id)));
      if (confirm(`Remove ${plural(faces.length, "face")} from the gallery for good?`)) this.edit({ action: "dismiss", tracks: faces.map(({ id }) => id) });
    };
    this.send();
  }

  edit(edit) {
    this.send({ edit: { video: this.data.video, ...edit } });
  }

  show({ characters, refused }) {
    const typing = this.app.getRootNode().activeElement, typed = typing?.value;
    this.characters = characters;
    if (!refused) [this.ticked, this.chosen].forEach((set) => set.clear());
    this.draw();
    // Naming one character and tabbing to the next must not lose the place.
    const again = typing?.type === "text" && this.find(`#${typing.id}`);
    if (again) Object.assign(again, { value: typed }).focus();
  }

  draw() {
    this.find("#gallery").replaceChildren(...this.characters.map((character) => this.card(character)));
    this.enable();
  }

  enable() {
    this.find("#merge").disabled = this.ticked.size < 2;
    this.find("#split").disabled = !this.chosen.size;
    this.find("#dismiss").disabled = !this.ticked.size && !this.chosen.size;
  }

  flip(set, id) {
    set.delete(id) || set.add(id);
    this.enable();
    return set.has(id);
  }

  card({ id, name, label, seconds, tracks }) {
    const shown = this.unfolded.has(id) || tracks.length === FACES_SHOWN + 1 ? tracks : tracks.slice(0, FACES_SHOWN);
    const faces = shown.map((track) => {
      const face = element("button", { className: "face", title: clock(track.start, 0), ariaPressed: this.chosen.has(track.id) });
      face.append(element("img", { src: `/faces/${track.id}`, loading: "lazy", alt: `${label} at ${face.title}` }));
      face.onclick = () => (face.ariaPressed = this.flip(this.chosen, track.id));
      return face;
    });
    const more = element("button", { className: "face", textContent: `+${tracks.length - shown.length}`, onclick: () => (this.unfolded.add(id), this.draw()) });
    const field = element("input", { id: `name${id}`, type: "text", value: name ?? "", placeholder: label, maxLength: 100, ariaLabel: `Name of ${label}` });
    field.onchange = () => this.edit({ action: "name", characters: [id], name: field.value });
    const tick = element("input", { type: "checkbox", checked: this.ticked.has(id), ariaLabel: `Tick ${label}`, onchange: () => this.flip(this.ticked, id) });
    return element(
      "section",
      { className: "card" },
      element("div", { className: "row" }, tick, field, element("small", { className: "quiet", textContent: `${clock(seconds, 0)} on screen` })),
      element("div", { className: "faces" }, ...faces, shown.length < tracks.length ? more : ""),
    );
  }
}

export default mount(Characters);

// The review screen: one task at a time, from the keyboard. A task leaves only when the server has stored its verdict.

const REFRESH_MS = 3000, FIRST_LOOK_MS = 400;

class Review extends Component {
  constructor(root, data) {
    super(root, data, "review", { mode: data.mode });
    const { find } = this;
    this.player = new Player(find);
    this.app.querySelectorAll("[data-action]").forEach((button) => (button.onclick = () => this.action(button.dataset.action, {})?.()));
    find("#unskip").onclick = () => this.send({ unskip: true });
    find("#who").textContent = data.name;
    find("#log-out").hidden = !data.logins;
    find("#steps").hidden = data.mode !== "review";
    find("#steps").lastElementChild.hidden = !data.curator;
    find("#mode").textContent = { human: "Answer-only pass", disputes: "Disagreements" }[data.mode] ?? "";
    find("#reason textarea").onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
      event.target.blur();
    };
    this.start();
  }

  async start() {
    const reply = await this.send({ arriving: true }), guided = `reelproof guided ${this.data.name}`;
    if (!reply) return void setTimeout(() => this.app.isConnected && this.start(), REFRESH_MS);
    if (reply.undo === null && this.data.mode === "review" && !localStorage.getItem(guided)) this.guide();
    this.find("#guide-dialog").onclose = () => {
      localStorage.setItem(guided, "yes");
      this.began = performance.now();
      if (this.interrupted) this.player.video.play().catch(() => {});
    };
    const watching = setInterval(() => {
      if (this.app.isConnected) return;
      clearInterval(watching);
      if (this.task) this.send({ leaving: true });
    }, 500);
  }

  show({ task, next, undo, counts, waiting }) {
    const { find } = this, name = task ? `${task.case}/${task.version}/${task.step}` : "";
    Object.assign(this, { task, undo, waiting });
    find("#begin").hidden = !waiting;
    find("main").hidden = !task;
    find("#empty").hidden = Boolean(task);
    [...find("#steps").children].forEach((item, at) => item.classList.toggle("now", at + 1 === task?.step));
    if (name !== this.app.dataset.task) {
      Object.assign(this, { chosen: [], warned: false, ticked: task?.step === 4 && !task.shortcut_fails, began: performance.now() });
      find("dialog[open]:has(.error)")?.close();
      find("#reason textarea").value = task?.reason ?? "";
      this.player.open(task ?? {}, { editable: Boolean(task) && showsKey(task) });
      this.app.dataset.task = name;
      if (task) this.draw();
    }
    this.player.preload(next);
    clearTimeout(this.refresh);
    if (waiting) this.explain("Ready to review?", "Once you have been shown a video here, you cannot take part in its answer-only pass.");
    else if (!task) this.idle(counts);
  }

  explain(title, text, skipped = 0) {
    this.find("#empty h2").textContent = title;
    this.find("#empty p").textContent = text;
    Object.assign(this.find("#unskip"), { hidden: !skipped, textContent: `Bring back the ${plural(skipped, "case")} that you skipped` });
  }

  idle({ open, disputed, accepted, rejected, skipped }) {
    const { mode, curator } = this.data, self = "This page updates by itself.";
    const [title, text] =
      mode === "human" ? ["Nothing to answer", "This pass takes accepted cases that nobody has answered in it, on videos that you have never reviewed."]
      : mode === "disputes" ? ["No disagreements", self]
      : open ? ["Nothing for you just now", `${plural(open, "case")} left: with other reviewers, skipped, or on videos that are not ready. ${self}`]
      : accepted + rejected + disputed ? ["Nothing is left to review", `${accepted} accepted, ${rejected} rejected, ${disputed} with a curator.${curator ? " Write a release on the Export page." : ""}`]
      : ["No cases yet", `A video's cases appear here as soon as it is mined. ${self}`];
    this.explain(title, text, skipped);
    const ask = () => {
      if (!this.app.isConnected) return;
      this.refresh = setTimeout(ask, REFRESH_MS);
      if (!document.hidden) this.send();
    };
    this.refresh = setTimeout(ask, REFRESH_MS);
  }

  draw() {
    const { find, task, chosen } = this;
    find("#case").dataset.step = task.step;
    find("#guide").textContent = `${guideFor(task) ?? ""} (${task.left} left in this step)`;
    find("#question").textContent = task.question;
    find("#options").replaceChildren(...optionButtons(task, chosen, (at) => this.choose(at)));
    const tick = (key, text) => choice(key, text, { pressed: this.ticked, onclick: () => this.tick() });
    const toggles = {
      1: [tick("D", "This view alone decides the question")],
      2: [choice(0, "No option is right", { pressed: chosen[0] === null, onclick: () => this.choose(null) }), tick("M", "More than one option is right")],
      4: task.kind === "smme" ? [tick("D", "The shortcut stands")] : [],
    };
    find("#toggles").replaceChildren(...(toggles[task.step] ?? []));
    find("#reason").hidden = task.kind !== "glvc";
    find("#verdicts").replaceChildren(...(task.verdicts ? sideBySide(task, (said) => this.take(said)) : []));
    find("#remarks").replaceChildren(...remarksOn(task));
    find("#submit span").textContent = !showsKey(task) ? "Save" : task.dispute && task.step === 3 ? "Evidence suffices" : "Accept";
    find("#fix").hidden = !showsKey(task);
    find("#reject").hidden = task.step === 6;
  }

  take({ evidence, reason }) {
    this.player.replace(evidence);
    if (reason) this.find("#reason textarea").value = reason;
  }

  choose(option) {
    const { chosen, task } = this;
    if (task.step === 2 || (task.step === 6 && option !== null)) this.chosen = [option];
    else if (task.step !== 1 || option === null) return;
    else this.chosen = chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen.slice(0, 1), option];
    this.draw();
  }

  tick() {
    this.ticked = !this.ticked;
    this.draw();
  }

  get reason() {
    return this.task.kind === "glvc" ? this.find("#reason textarea").value.trim() : null;
  }

  submit() {
    const { task, chosen, ticked, player, reason } = this;
    if (!showsKey(task) && !chosen.length) return this.say("Choose an option first.", true);
    if (task.step === 1) return this.verdict({ action: "impression", decides: ticked, plausible: chosen });
    if (!showsKey(task)) return this.verdict({ action: "answer", answer: chosen[0], only: !ticked });
    if (player.draft) return this.say("End the open span with O, or drop it with X.", true);
    if (!player.spans.length) return this.say("Mark the evidence first, with I and O.", true);
    if (reason === "" && task.reason) return this.say("The reason is empty. Press E to write it.", true);
    // No key has to be chosen here, so a doubled Enter would accept a case that nobody saw.
    if (performance.now() - this.began < FIRST_LOOK_MS) return;
    if (task.kind === "glvc" && player.spans.length === 1 && !this.warned) {
      this.warned = true;
      return this.say("A GLVC case should need several clues. Press Enter again to accept it with one.", true);
    }
    // A curator is shown a reviewer's reason, which the case itself does not have yet.
    const written = reason && (reason !== task.reason || task.step === 4);
    const stands = task.step === 4 && task.kind === "smme" ? ticked : null;
    this.verdict({ action: "accept", evidence: player.spans, reason: written ? reason : null, shortcut_stands: stands });
  }

  verdict(said) {
    const { case: id, version, step } = this.task;
    this.send({ verdict: { case: id, version, step, said, seconds: (performance.now() - this.began) / 1000 } });
  }

  remark(kind, text = "") {
    this.send({ remark: { case: this.task.case, version: this.task.version, kind, text } });
  }

  guide() {
    this.interrupted = !this.player.video.paused;
    this.player.video.pause();
    openDialog(this.find("#guide-dialog"), () => this.find("#guide-dialog").close());
  }

  action(name, event) {
    const { find, task, player } = this, paused = (open) => () => (player.video.pause(), open());
    const always = {
      "?": () => openDialog(find("#help-dialog")),
      h: () => this.guide(),
      enter: this.waiting && (() => this.send()),
      u: () => (this.undo === null ? this.say("You have no verdict to undo.", true) : this.send({ undo: this.undo })),
    };
    const actions = task && {
      enter: () => this.submit(),
      r: task.step !== 6 && paused(() => askReason(find, this.data.reasons, (said) => this.verdict(said))),
      f: showsKey(task) && paused(() => askFix(find, task, player.spans, (said) => this.verdict({ ...said, reason: this.reason }))),
      e: task.kind === "glvc" && (() => find("#reason textarea").focus()),
      s: () => performance.now() - this.began > FIRST_LOOK_MS && this.remark("skip"),
      c: paused(() => askRemark(find, false, (...said) => this.remark(...said))),
      g: paused(() => askRemark(find, true, (...said) => this.remark(...said))),
      d: (task.step === 1 || task.step === 4) && (() => this.tick()),
      m: task.step === 2 && (() => this.tick()),
    };
    const number = event.key && digit(event), playerKey = ["-", "+", "="].includes(name);
    const numbered = !playerKey && task?.options && number <= task.options.length && (() => this.choose(number ? number - 1 : null));
    return always[name] || actions?.[name] || numbered || undefined;
  }
}

export default mount(Review);

// The review screen: one task at a time, from the keyboard. A task leaves only when the server has stored its verdict.

const GUIDES = {
  alone: "Without the video, which option seems most plausible? You may name a second.",
  clip: "From this clip alone, which option seems most plausible? You may name a second.",
  2: "Answer from the film. It plays the marked spans, and you can look anywhere.",
  3: "Do the marked spans prove the key? Correct them if not.",
  4: "As curator: the blind review and the key disagree. Accept only if the key is right and the only right option.",
};
const REFRESH_MS = 3000, PATIENCE_MS = 8000;

class Review {
  constructor(root) {
    const find = (this.find = (selector) => root.querySelector(selector));
    this.player = new Player(find);
    find("#submit").onclick = () => this.submit();
    find("#reject").onclick = () => this.reject();
    find("#fix").onclick = () => this.fix();
    find("#show-help").onclick = () => openDialog(find("#help-dialog"));
    // A clicked button does not keep the focus, or Enter and Space would press it again.
    find("main").onmousedown = (event) => event.target.closest("button") && event.preventDefault();
    const onKey = (event) => (find("#app").isConnected ? this.key(event) : document.removeEventListener("keydown", onKey));
    document.addEventListener("keydown", onKey);
  }

  update({ task, counts, receipt, reviewer }, trigger) {
    const { find } = this;
    this.trigger = trigger;
    find("#counts").textContent = `${counts.accepted} accepted · ${counts.rejected} rejected · ${counts.open + counts.disputed} to do · ${reviewer}`;
    if (receipt && receipt.of === this.sent) {
      this.settle();
      this.say(receipt.notice, receipt.refused);
    }
    find("main").hidden = !task;
    find("#empty").hidden = Boolean(task);
    [...find("#steps").children].forEach((item, at) => item.classList.toggle("now", at + 1 === task?.step));
    clearTimeout(this.refresh);
    const name = task && `${task.case}/${task.version}/${task.step}`;
    if (name !== this.name) {
      Object.assign(this, { name, task, chosen: [], ticked: false, began: performance.now() });
      find("dialog[open]")?.close();
      this.player.open(task?.video, task?.spans ?? [], { confined: task?.step === 1, editable: task?.step >= 3 });
      find("#app").dataset.task = name ?? "";
      if (task) this.draw();
    }
    if (!task) this.idle(counts);
  }

  idle(counts) {
    const [title, text] = counts.open + counts.disputed
      ? ["The next cases are not ready", "Their videos are still being prepared, or were not found. “reelproof status” says which."]
      : counts.accepted + counts.rejected
        ? ["Nothing is left to review", "Write a release with “reelproof export NAME --out DIR”. Cases that are still being mined will appear here."]
        : ["No cases yet", "A video's cases appear here as soon as it is mined. This page updates by itself."];
    this.find("#empty h2").textContent = title;
    this.find("#empty p").textContent = text;
    const ask = () => {
      this.trigger("refresh", Date.now());
      this.refresh = setTimeout(ask, REFRESH_MS);
    };
    this.refresh = setTimeout(ask, REFRESH_MS);
  }

  say(text, refused = false) {
    const error = this.find("dialog[open] .error");
    if (refused && error) error.textContent = text;
    else Object.assign(this.find("#notice"), { textContent: text, className: refused ? "refused" : "" });
  }

  draw() {
    const { find, task, chosen } = this, blind = task.step < 3;
    const guide = GUIDES[task.step === 1 ? (task.video ? "clip" : "alone") : task.step];
    find("#guide").textContent = `${guide} (${task.left} left in this step)`;
    find("#question").textContent = task.question;
    const options = (task.options ?? []).map((text, at) => {
      if (blind) {
        const note = task.step === 1 ? ["most plausible", "second"][chosen.indexOf(at)] : "";
        return choice(at + 1, text, { pressed: chosen.includes(at), note, onclick: () => this.choose(at) });
      }
      const key = at === task.answer, lure = at === task.shortcut?.distractor;
      const note = [key && "key", lure && `${task.shortcut.type} shortcut`, at === task.blind_answer && "blind answer"];
      const className = `choice ${key ? "key" : lure ? "lure" : ""}`;
      return choice(at + 1, text, { note: note.filter(Boolean).join(" · "), className, disabled: true });
    });
    find("#options").replaceChildren(...options);

    const tick = (key, text) => choice(key, text, { pressed: this.ticked, onclick: () => this.tick() });
    const none = choice(0, "No option is right", { pressed: chosen[0] === null, onclick: () => this.choose(null) });
    const toggles = { 1: [tick("D", "This view alone decides the question")], 2: [none, tick("M", "More than one option is right")] };
    find("#toggles").replaceChildren(...(toggles[task.step] ?? []));

    const remarks = [
      task.answer_text && `Answer: ${task.answer_text}`,
      task.reason && `Reason: ${task.reason}`,
      task.dispute && (task.step === 3 ? `It will go to the curator: ${task.dispute}.` : `Disputed: ${task.dispute}.`),
      task.shortcut_fails && `It can only be kept as an ordinary question: ${task.shortcut_fails}.`,
      ...(task.flags ?? []).map((flag) => `Flagged: ${flag}.`),
    ];
    find("#remarks").replaceChildren(...remarks.filter(Boolean).map((textContent) => element("li", { textContent })));
    find("#submit span").textContent = blind ? "Save" : task.dispute && task.step === 3 ? "Evidence suffices" : "Accept";
    find("#fix").hidden = blind;
  }

  choose(option) {
    const { chosen, task } = this;
    if (task.step === 2) this.chosen = [option];
    else if (task.step !== 1 || option === null) return;
    else this.chosen = chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen.slice(0, 1), option];
    this.draw();
  }

  tick() {
    this.ticked = !this.ticked;
    this.draw();
  }

  submit() {
    const { task, chosen, ticked, player } = this;
    if (task.step < 3 && !chosen.length) return this.say("Choose an option first.", true);
    if (task.step === 1) return this.send({ action: "impression", decides: ticked, plausible: chosen });
    if (task.step === 2) return this.send({ action: "answer", answer: chosen[0], only: !ticked });
    if (player.draft) return this.say("End the open span with O, or drop it with X.", true);
    if (!player.spans.length) return this.say("Mark the evidence first, with I and O.", true);
    // No key has to be chosen here, so a doubled Enter would accept a case that nobody saw.
    if (performance.now() - this.began > 400) this.send({ action: "accept", evidence: player.spans });
  }

  reject() {
    this.player.video.pause();
    askReason(this.find, (said) => this.send(said));
  }

  fix() {
    if (this.task.step < 3) return;
    this.player.video.pause();
    askFix(this.find, this.task, this.player.spans, (said) => this.send(said));
  }

  send(said) {
    if (this.sent) return;
    const { case: id, version, step } = this.task ?? {}, seconds = (performance.now() - this.began) / 1000;
    this.sent = `${Date.now()}-${Math.random()}`;
    this.find("#app").classList.add("saving");
    this.trigger("verdict", { case: id, version, step, said, seconds, nonce: this.sent });
    this.patience = setTimeout(() => {
      this.settle();
      this.say("The server has not answered. Check that it runs, then send this again.", true);
    }, PATIENCE_MS);
  }

  settle() {
    clearTimeout(this.patience);
    this.sent = undefined;
    this.find("#app").classList.remove("saving");
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || this.find("dialog[open]")) return;
    const { player, task } = this, name = event.key.toLowerCase(), leap = event.shiftKey ? 10 : 1;
    if (event.composedPath()[0].matches?.("button:focus-visible") && ["enter", " "].includes(name)) return;
    const actions = task && {
      enter: () => this.submit(),
      r: () => this.reject(),
      f: () => this.fix(),
      d: () => task.step === 1 && this.tick(),
      m: () => task.step === 2 && this.tick(),
      " ": () => player.toggle(),
      arrowleft: () => player.nudge(-leap),
      arrowright: () => player.nudge(leap),
      p: () => player.tour(Math.max(0, player.current - 1)),
      n: () => player.tour((player.current + 1) % player.spans.length),
      i: () => player.mark(0),
      o: () => player.mark(1),
      x: () => player.remove(),
    };
    const number = digit(event);
    const always = { "?": this.find("#show-help").onclick, u: () => this.send({ action: "reopen" }) };
    let action = always[name] ?? actions?.[name];
    if (!action && task?.options && number <= task.options.length) action = () => this.choose(number ? number - 1 : null);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || name.startsWith("arrow")) action();
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const app = parentElement.querySelector("#app");
  (app.review ??= new Review(parentElement)).update(data, setTriggerValue);
}

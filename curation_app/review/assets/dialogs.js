// The dialogs for rejecting, commenting on and fixing a case.

const MOST_OPTIONS = 8;

function choice(key, text, { pressed = false, note = "", ...properties } = {}) {
  const button = element("button", { type: "button", className: "choice", ...properties });
  button.append(element("kbd", { textContent: key }), element("span", { textContent: text, dir: "auto" }), element("small", { textContent: note }));
  button.setAttribute("aria-pressed", pressed);
  return button;
}

function openDialog(dialog, submit) {
  dialog.querySelectorAll(".cancel").forEach((button) => (button.onclick = () => dialog.close()));
  dialog.querySelector(".error")?.replaceChildren();
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    submit(event.target.elements);
  };
  dialog.showModal();
}

function askReason(find, reasons, send) {
  const dialog = find("#reject-dialog");
  let chosen = null;
  const choose = (index) => {
    chosen = index;
    find("#reasons").replaceChildren(...reasons.map((text, at) => choice(at + 1, text, { pressed: at === chosen, onclick: () => choose(at) })));
    dialog.focus();
  };
  dialog.tabIndex = -1;
  dialog.querySelector("form").reset();
  dialog.onkeydown = (event) => {
    if (event.target.tagName === "INPUT") return;
    if (reasons[digit(event) - 1]) choose(digit(event) - 1);
    if (event.key === "Enter" && event.target === dialog) dialog.querySelector("form").requestSubmit();
  };
  openDialog(dialog, ({ note }) => {
    if (chosen === null && !note.value.trim()) dialog.querySelector(".error").textContent = "Choose a reason, or write a note.";
    else send({ action: "reject", reason: reasons.at(chosen ?? -1), note: note.value });
  });
  choose(null);
}

function askRemark(find, flagging, send) {
  const dialog = find("#remark-dialog"), fields = dialog.querySelector("form").elements;
  [fields.text.value, fields.flag.checked] = ["", flagging];
  openDialog(dialog, () => {
    if (!fields.flag.checked && !fields.text.value.trim()) dialog.querySelector(".error").textContent = "Write a comment, or tick the flag.";
    else send(fields.flag.checked ? "flag" : "comment", fields.text.value.trim());
  });
}

function askFix(find, task, evidence, send) {
  const dialog = find("#fix-dialog"), fields = dialog.querySelector("form").elements;
  const rows = task.options ? [...task.options, ""].slice(0, MOST_OPTIONS) : [];
  const texts = rows.map((value, at) => element("input", { type: "text", value, ariaLabel: `Option ${at + 1}` }));
  const keys = rows.map((_, at) => element("input", { type: "radio", name: "key", checked: at === task.answer, ariaLabel: `Option ${at + 1} is the key` }));
  find("#fix-options div").replaceChildren(...rows.map((_, at) => element("div", { className: "row" }, keys[at], `${at + 1}`, texts[at])));
  fields.distractor.replaceChildren(...rows.map((_, at) => element("option", { value: at, textContent: at + 1 })));
  fields.question.value = task.question;
  fields.answer_text.value = task.answer_text ?? "";
  fields.type.value = task.shortcut?.type ?? "";
  fields.distractor.value = task.shortcut?.distractor ?? (task.answer === 0 ? 1 : 0);
  [fields.start.value, fields.end.value] = task.shortcut?.clip ?? ["", ""];
  find("#fix-options").hidden = !task.options;
  find("#fix-answer").hidden = Boolean(task.options) && !task.answer_text;
  find("#fix-shortcut").hidden = !task.options || task.kind === "glvc";
  (fields.type.onchange = () => {
    find("#fix-distractor").hidden = !fields.type.value;
    dialog.querySelectorAll(".clip").forEach((label) => (label.hidden = fields.type.value !== "visual"));
  })();
  fields.question.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    fields.question.form.requestSubmit();
  };
  openDialog(dialog, () => {
    const kept = rows.map((_, at) => at).filter((at) => texts[at].value.trim());
    const answer = kept.indexOf(keys.findIndex((key) => key.checked)), distractor = kept.indexOf(Number(fields.distractor.value));
    const type = fields.type.value, timed = type === "visual" && fields.start.value !== "" && fields.end.value !== "";
    if (task.options && (answer < 0 || (type && distractor < 0))) {
      dialog.querySelector(".error").textContent = answer < 0 ? "Mark the option that is the key." : "The shortcut must lead to an option that has text.";
      return;
    }
    send({
      action: "fix",
      question: fields.question.value.trim(),
      options: task.options && kept.map((at) => texts[at].value.trim()),
      answer: task.options && answer,
      answer_text: fields.answer_text.value.trim() || null,
      evidence,
      shortcut: type ? { type, distractor, clip: timed ? [fields.start.valueAsNumber, fields.end.valueAsNumber] : null } : null,
    });
  });
}

// The digit row works on every keyboard layout, also where digits need Shift.
function digit(event) {
  return Number((/^Digit(\d)$/.exec(event.code) ?? /^(\d)$/.exec(event.key))?.[1]);
}

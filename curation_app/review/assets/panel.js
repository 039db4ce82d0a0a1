// The panel beside the player: the question, and what its step shows of the rest.

const GUIDES = {
  alone: "Without the video, which option seems most plausible? You may name a second.",
  clip: "From this clip alone, which option seems most plausible? You may name a second.",
  2: "Answer from the film. It plays the marked spans, and you can look anywhere.",
  3: "Do the marked spans prove the key? Correct them if not.",
  clues: "Is the reason right, and does each clue show its part? Fix, add or drop clues.",
  6: "Watch as much as you need, and give your best answer.",
};

function guideFor(task) {
  return GUIDES[task.step === 1 ? (task.video ? "clip" : "alone") : task.step === 3 && task.kind === "glvc" ? "clues" : task.step];
}

function showsKey(task) {
  return task.step === 3 || task.step === 4;
}

function optionButtons(task, chosen, choose) {
  return (task.options ?? []).map((text, at) => {
    if (!showsKey(task)) {
      const note = task.step === 1 ? ["most plausible", "second"][chosen.indexOf(at)] : "";
      return choice(at + 1, text, { pressed: chosen.includes(at), note, onclick: () => choose(at) });
    }
    const key = at === task.answer, lure = at === task.shortcut?.distractor;
    const note = [key && "key", lure && `${task.shortcut.type} shortcut`, at === task.blind_answer && "your answer"];
    return choice(at + 1, text, { note: note.filter(Boolean).join(" · "), className: `choice ${key ? "key" : lure ? "lure" : ""}`, disabled: true });
  });
}

function remarksOn(task) {
  const remarks = [
    task.answer_text && `Answer: ${task.answer_text}`,
    task.reason && task.kind !== "glvc" && `Reason: ${task.reason}`,
    task.dispute && (task.step === 3 ? `It will go to a curator: ${task.dispute}.` : `Disputed: ${task.dispute}. Accept only if the key alone is right.`),
    task.shortcut_fails && `Against its shortcut: ${task.shortcut_fails}.`,
    ...(task.notes ?? []).map(({ reviewer, kind, text }) => `${reviewer}’s ${kind}${text && `: ${text}`}`),
    ...(task.flags ?? []).map((flag) => `Flagged: ${flag}.`),
  ];
  return remarks.filter(Boolean).map((textContent) => element("li", { textContent }));
}

// Each reviewer's verdicts in a column. Their spans and reason can be taken with a click.
function sideBySide(task, take) {
  const names = [...new Set(task.verdicts.map(({ reviewer }) => reviewer))];
  const rows = {
    impression: ["View", (said) => [`${said.plausible.map((at) => at + 1).join(", ")} plausible${said.decides ? "; decides" : ""}`]],
    answer: ["Answer", (said) => {
      const text = `${said.answer === null ? "None" : `Option ${said.answer + 1}`}${said.only ? "" : ", and another"}`;
      return [element("b", { textContent: text, className: said.answer === task.answer && said.only ? "good" : "bad" }), said.blind ? "" : " (not blind)"];
    }],
    accept: ["Evidence", (said) => {
      const spans = said.evidence.map((span) => span.map((time) => clock(time, 0)).join("–")).join(", ");
      const own = said.reason && element("div", { textContent: said.reason });
      return [element("button", { className: "link", textContent: spans, title: "Take these", onclick: () => take(said) }), own ?? ""];
    }],
    reject: ["Rejects", (said) => [element("span", { className: "bad", textContent: [said.reason, said.note].filter(Boolean).join(": ") })]],
  };
  const row = (tag, heading, cells) => element("tr", {}, element("th", { textContent: heading }), ...cells.map((each) => element(tag, {}, ...each)));
  const body = Object.entries(rows).flatMap(([action, [heading, cell]]) => {
    const given = names.map((name) => task.verdicts.find((each) => each.reviewer === name && each.action === action));
    return given.some(Boolean) ? [row("td", heading, given.map((said) => (said ? cell(said) : [])))] : [];
  });
  return [row("th", "", names.map((name) => [name])), ...body];
}

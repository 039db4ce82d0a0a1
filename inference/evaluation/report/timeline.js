// A case's evidence, and what the model saw and said, along the video's clock.

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10), two = (number) => String(number).padStart(2, "0");
  const [hour, minute] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const second = two(Math.floor(tenths / 10) % 60) + (tenths % 10 ? `.${tenths % 10}` : "");
  return hour ? `${hour}:${two(minute)}:${second}` : `${minute}:${second}`;
}

function spanText([start, end]) {
  return start === end ? clock(start) : `${clock(start)}–${clock(end)}`;
}

function inEvidence(shown, frame) {
  return shown.evidence.some(([, , first, count]) => first <= frame && frame < first + count);
}

/** Without a recorded window, the line runs from 0 to the last thing on it. */
function timeline(shown) {
  const lanes = [
    ["evidence", "Evidence", shown.evidence],
    ["clip", "Shortcut clip", shown.clip ? [shown.clip] : []],
    ["frames", "Sampled frames", (shown.frames ?? []).map((time) => [time, time])],
    ["salient", "Salient clips", shown.salient],
    ["clues", "Predicted clues", shown.clues],
  ].filter(([, , spans]) => spans.length);
  if (!lanes.length) return null;
  const [start, end] = shown.window ?? [0, 1.05 * Math.max(...lanes.flatMap((lane) => lane[2].map((span) => span[1])))];
  const place = (time) => 100 * Math.min(1, Math.max(0, (time - start) / (end - start || 1)));

  function mark(span, className) {
    const [from, to] = span.map(place);
    return element("i", { className, title: spanText(span), style: `left: ${(from + to) / 2}%; width: ${to - from}%` });
  }

  function lane(name, spans) {
    const style = (span, at) => {
      if (name === "evidence") return shown.frames && !span[3] ? "unseen" : "";
      return name === "frames" && inEvidence(shown, at) ? "evidence" : "";
    };
    const behind = name === "evidence" ? [] : shown.evidence.map((span) => mark(span, "behind"));
    return element("div", { className: `lane ${name}` }, behind, spans.map((span, at) => mark(span, style(span, at))));
  }

  const least = (end - start) / 9, ticks = [];
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].find((each) => each >= least)
    ?? 3600 * Math.ceil(least / 3600);
  for (let time = step * Math.ceil(start / step); time < end && place(time) < 94; time += step) {
    ticks.push(element("span", { style: `left: ${place(time)}%` }, clock(time)));
  }
  const rows = lanes.flatMap(([name, label, spans]) => [element("span", { className: "quiet" }, label), lane(name, spans)]);
  return element("div", { className: "timeline" }, rows, element("span"), element("div", { className: "axis" }, ticks));
}

/** Pointing at a picture points at its frame on the timeline. */
function filmStrip(shown, line) {
  const ticks = line?.querySelectorAll(".frames i:not(.behind)") ?? [];
  const pictures = shown.pictures.map(([time, jpeg]) => {
    const frame = (shown.frames ?? []).findIndex((each) => Math.abs(each - time) < 0.01);
    const within = (span) => span && span[0] <= time && time <= span[1];
    const [className, role] = inEvidence(shown, frame) ? ["evidence", " evidence"]
      : within(shown.clip) ? ["clip", " shortcut"]
      : shown.salient.some(within) ? ["salient", " salient"] : ["", ""];
    const point = (on) => () => ticks[frame]?.classList.toggle("pointed", on);
    return element("figure", { className, onmouseenter: point(true), onmouseleave: point(false) },
      element("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: `The frame at ${clock(time)}` }),
      element("figcaption", {}, clock(time) + role));
  });
  return pictures.length ? element("div", { className: "strip" }, pictures) : null;
}

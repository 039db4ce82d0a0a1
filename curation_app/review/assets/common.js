// What the components share. All text reaches the page through textContent, so it stays text.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds, digits = 1) {
  const unit = 10 ** digits, ticks = Math.floor(seconds * unit + 1e-3), whole = Math.floor(ticks / unit);
  const hours = Math.floor(whole / 3600), minutes = Math.floor(whole / 60) % 60;
  const rest = ((ticks % (60 * unit)) / unit).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

const PATIENCE_MS = 20000;

// A part of the page that shows what the server last replied. It has one request under way at most.
class Component {
  constructor(root, data, route, always) {
    Object.assign(this, { data, route, always, find: (selector) => root.querySelector(selector) });
    this.app = this.find("#app");
    // A clicked button does not keep the focus, or Enter and Space would press it again.
    this.app.onmousedown = (event) => event.target.closest("button") && !event.target.closest("dialog") && event.preventDefault();
    // The link that led here would otherwise take Enter.
    if (document.activeElement?.matches("a")) document.activeElement.blur();
    const onKey = (event) => (this.app.isConnected ? this.key(event) : document.removeEventListener("keydown", onKey));
    document.addEventListener("keydown", onKey);
  }

  async send(body = {}) {
    if (this.busy) return;
    this.app.classList.toggle("saving", (this.busy = true));
    let reply;
    try {
      const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...this.always, ...body }) };
      const response = await fetch(`/api/${this.route}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status === 401) return location.assign("/login");
      if (!response.ok) return this.say(await response.text(), true);
      reply = await response.json();
    } catch {
      return this.say("The server has not answered. Check that it runs, then send this again.", true);
    } finally {
      this.app.classList.toggle("saving", (this.busy = false));
    }
    if (!reply.refused) this.find("dialog[open]:has(.error)")?.close();
    this.show(reply);
    this.say(reply.notice, reply.refused);
    return reply;
  }

  say(text = "", refused = false) {
    const error = this.find("dialog[open] .error");
    if (refused && error) error.textContent = text;
    else Object.assign(this.find("#notice"), { textContent: text, className: refused ? "refused" : "" });
  }

  key(event) {
    const target = event.composedPath()[0], name = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey || this.find("dialog[open]")) return;
    if (target.matches?.("input:not([type=checkbox]), textarea, select, canvas, [role=option]")) return;
    if (target.matches?.("button:focus-visible, a:focus-visible") && ["enter", " "].includes(name)) return;
    const own = this.action(name, event), action = own ?? this.player?.action(name, event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (target.matches?.("a")) target.blur();
    if (!event.repeat || (!own && REPEATING.includes(name))) action();
  }

  action() {}
}

function mount(Kind) {
  return ({ parentElement, data }) => {
    parentElement.querySelector("#app").component ??= new Kind(parentElement, data);
  };
}

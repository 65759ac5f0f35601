// Small pieces of the page. All that a model, a tool or a user wrote enters it as text nodes.

const byId = (id) => document.getElementById(id);

/** Control characters, and those that turn the direction of text around, are spelt out. */
function visible(text) {
  const spelt = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(/[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu, spelt);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  return fill(made, children);
}

function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) {
    if (child) fragment.append(child instanceof Node ? child : visible(child));
  }
  parent.replaceChildren(fragment);
  return parent;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** Draws `parent` anew, and gives the focus back to the control that has the same key. */
function redraw(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(parent, children);
  if (key) [...parent.querySelectorAll("[data-key]")].find((it) => it.dataset.key === key)?.focus();
}

const badge = (status) => element("span", `status ${status}`, status);
const pretty = (value) => JSON.stringify(value, null, 2);
const count = (number) => number.toLocaleString("en-US");
const seconds = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
const MOMENT = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
const moment = (ts) => new Date(ts).toLocaleString([], MOMENT);

/** A cost is rounded up, so that it never reads as less than it is. */
function dollars(usd, round = Math.ceil) {
  if (usd === null || usd === undefined) return "no price";
  return `$${(round(Math.round(usd * 1e9) / 1e5) / 1e4).toFixed(4)}`;
}

function meter(spent, reserved, limit, format, unit = "") {
  const left = Math.max(0, limit - spent - reserved);
  const part = (name, amount) => {
    const made = element("span", name);
    made.style.width = `${limit ? (100 * amount) / limit : 0}%`;
    return made;
  };
  const words = `${format(spent)} spent, ${format(reserved)} reserved, ${format(left, Math.floor)} left`;
  return [
    element("div", "meter", part("spent", spent), part("reserved", reserved)),
    element("p", "faint", `${words} of ${format(limit)}${unit}`),
  ];
}

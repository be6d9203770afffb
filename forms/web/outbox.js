
// Whatever the owner sends is first kept on this device, and stays there until the site has taken it.

/**
 * @typedef {object} Entry
 * @property {string} form
 * @property {Record<string, string>} fields With its token, id and time.
 * @property {number} [sent] When the site took it. Only ticks are kept after that.
 * @property {string} [refusal]
 * @property {boolean} [mayPass] It was refused for its token, and a newer page brings another.
 */

const PREFIX = "outbox:";
const DOUBLE_TAP = 1500;
const TICK_LASTS = 14 * 24 * 3600 * 1000;
/** @type {Record<string, string>} */
const tokens = JSON.parse(document.body.dataset.tokens ?? "{}");
let sending = Promise.resolve();
let last = { typed: "", at: 0 };

/** @returns {Entry[]} Oldest first. */
function entries() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  /** @type {Entry[]} */
  const all = keys.map((key) => JSON.parse(localStorage.getItem(key) ?? "null"));
  return all.sort((a, b) => a.fields.at.localeCompare(b.fields.at));
}

/**
 * One key for each, so that two tabs cannot overwrite each other.
 * @param {Entry} entry
 * @param {boolean} isKept
 * @returns {void}
 */
function keep(entry, isKept) {
  if (isKept) localStorage.setItem(PREFIX + entry.fields.id, JSON.stringify(entry));
  else localStorage.removeItem(PREFIX + entry.fields.id);
}

/**
 * @param {string} text
 * @param {string} action
 * @param {() => void} act
 * @returns {HTMLElement}
 */
function alertWith(text, action, act) {
  const notice = Object.assign(document.createElement("p"), { className: "alert", textContent: `${text} ` });
  notice.append(Object.assign(document.createElement("button"), { textContent: action, onclick: act }));
  return notice;
}

/** @returns {void} */
function showTicks() {
  const ticks = entries().filter((entry) => entry.fields.item && !entry.refusal);
  for (const form of document.querySelectorAll("form")) {
    const fields = new FormData(form);
    const isFor = (/** @type {Entry} */ tick) => tick.fields.item === fields.get("item") && (tick.fields.seen ?? null) === fields.get("seen");
    form.closest("li")?.classList.toggle("ticked", ticks.some(isFor));
  }
}

/** @returns {void} */
function showOutbox() {
  const unsent = entries().filter((entry) => !entry.sent);
  const waiting = unsent.filter((entry) => !entry.refusal).length;
  const notices = unsent.filter((entry) => entry.refusal).map((entry) => {
    const typed = Object.entries(entry.fields).filter(([name]) => !["token", "id", "at"].includes(name));
    return alertWith(`Not sent. ${entry.refusal} You wrote: ${typed.map(([, value]) => value).join(" ")}`, "Discard", () => {
      keep(entry, false);
      showOutbox();
    });
  });
  if (waiting > 0) {
    notices.push(alertWith(`${waiting} kept on this device, to be sent when you are online and logged in.`, "Reload", () => location.reload()));
  }
  document.getElementById("outbox")?.replaceChildren(...notices);
  showTicks();
}

/** @returns {Promise<void>} */
async function sendAll() {
  for (const entry of entries().filter((one) => !one.sent && (!one.refusal || one.mayPass))) {
    // This page's token is the newest that there is.
    const body = new URLSearchParams({ ...entry.fields, token: tokens[entry.form] ?? entry.fields.token });
    // An expired login is a redirect, and must not pass for success.
    const reply = await fetch("submit", { method: "POST", body, redirect: "error", signal: AbortSignal.timeout(15000) }).catch(() => undefined);
    if (reply?.status === 202) keep({ ...entry, refusal: undefined, sent: Date.now() }, Boolean(entry.fields.item));
    else if (reply && [400, 413, 422].includes(reply.status)) keep({ ...entry, refusal: await reply.text() }, true);
    else if (reply && [403, 410].includes(reply.status)) keep({ ...entry, refusal: await reply.text(), mayPass: true }, true);
    else if (!reply) break;
  }
  showOutbox();
}

/** @returns {Promise<void>} */
function send() {
  return (sending = sending.then(sendAll, sendAll));
}

/**
 * @param {SubmitEvent} event
 * @returns {void}
 */
function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const fields = Object.fromEntries([...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]));
  const entry = { form: fields.token.split(".")[0], fields: { ...fields, id: crypto.randomUUID(), at: new Date().toISOString() } };
  if (location.protocol === "file:") {
    event.preventDefault();
    return alert("A saved page cannot send. Open the published one, or run `hub serve`.");
  }
  // A form that is empty again after the first tap would be valid with the second.
  const typed = `${entry.form} ${fields.item ?? ""}`;
  if (typed === last.typed && performance.now() - last.at < DOUBLE_TAP && !form.querySelector("[required]")) return event.preventDefault();
  last = { typed, at: performance.now() };
  // If this device can keep nothing, this throws, and the browser sends the form by itself.
  keep(entry, !form.closest(".ticked"));
  event.preventDefault();
  showTicks();
  const status = form.querySelector("output");
  if (status) form.reset();
  status?.replaceChildren("Sending…");
  send().then(() => status?.replaceChildren(entries().some((one) => one.fields.id === entry.fields.id) ? "Not sent yet" : "Sent"));
}

// A tick has done its job once a page is here whose hub had taken it in.
for (const entry of entries()) {
  const taken = Date.parse(document.querySelector('[data-live="forms-taken"]')?.textContent ?? "");
  if (entry.sent && (taken > entry.sent + 60 * 1000 || Date.now() > entry.sent + TICK_LASTS)) keep(entry, false);
}
document.addEventListener("submit", onSubmit);
addEventListener("online", send);
document.addEventListener("visibilitychange", () => document.hidden || send());
showTicks();
send();
// The local preview's address changes with each start, so nothing there is worth installing.
if (location.pathname.lastIndexOf("/") === 0) navigator.serviceWorker?.register("offline.js").catch(() => undefined);

// A page works out its own age, so that a hub that has stopped cannot look like a calm day.
"use strict";

const HOUR = 3600 * 1000;
const OLD_AFTER = 6 * HOUR;

/**
 * @param {string} name
 * @returns {string} The text of one of the page's live parts.
 */
function live(name) {
  return document.querySelector(`[data-live="${name}"]`)?.textContent ?? "";
}

/**
 * @param {number} milliseconds
 * @returns {string}
 */
function ago(milliseconds) {
  const hours = Math.max(1, Math.floor(milliseconds / HOUR));
  const words = new Intl.RelativeTimeFormat("en");
  return hours < 48 ? words.format(-hours, "hour") : words.format(-Math.floor(hours / 24), "day");
}

/**
 * @param {string[]} sentences What else there is to say.
 * @returns {void}
 */
function showAge(sentences) {
  const facts = document.body.dataset;
  const notice = document.getElementById("age");
  if (!notice) return;
  const made = new Date(live("made"));
  const age = Date.now() - made.getTime();
  if (Date.now() >= Date.parse(facts.expires ?? "")) {
    sentences.unshift(`This is not today's page: it was made ${ago(age)}.`);
  } else if (age > OLD_AFTER) {
    sentences.unshift(`This page was made ${ago(age)}.`);
  }
  if (-made.getTimezoneOffset() !== Number(facts.offset)) {
    sentences.push(`Times are in ${facts.zone}, not in this device's zone.`);
  }
  notice.textContent = sentences.join(" ");
  notice.hidden = sentences.length === 0;
}

/**
 * A published page is deployed only when its content changes. Its heartbeat says that it still holds.
 * @returns {Promise<void>}
 */
async function checkAge() {
  if (location.protocol === "file:") return showAge([]);
  /** @type {{editions: string[], live: Record<string, string>} | undefined} */
  const beat = await fetch("heartbeat", { redirect: "error", signal: AbortSignal.timeout(3000) })
    .then((reply) => reply.json())
    .catch(() => undefined);
  const isLater = Date.parse(beat?.live?.made ?? "") > Date.parse(live("made"));
  if (beat && isLater && beat.editions.includes(live("edition"))) {
    for (const part of document.querySelectorAll("[data-live]")) {
      const html = beat.live[part.getAttribute("data-live") ?? ""];
      if (html) part.textContent = new DOMParser().parseFromString(html, "text/html").body.textContent;
    }
    return showAge([]);
  }
  showAge(isLater ? ["Something has changed since this page was made. Reload it, now or in a while."] : []);
}

checkAge();
// Phones keep tabs open for days.
document.addEventListener("visibilitychange", () => document.hidden || checkAge());

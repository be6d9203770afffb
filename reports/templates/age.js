// A page works out its own age, so that a hub that has stopped cannot look like a calm day.
"use strict";

const HOUR = 3600 * 1000;
const OLD_AFTER = 6 * HOUR;

/**
 * @param {number} milliseconds
 * @returns {string}
 */
function ago(milliseconds) {
  const hours = Math.max(1, Math.floor(milliseconds / HOUR));
  const words = new Intl.RelativeTimeFormat("en");
  return hours < 48 ? words.format(-hours, "hour") : words.format(-Math.floor(hours / 24), "day");
}

/** @returns {void} */
function showAge() {
  const facts = document.querySelector("header")?.dataset;
  const notice = document.getElementById("age");
  if (!facts || !notice) return;
  const made = new Date(facts.made ?? "");
  const age = Date.now() - made.getTime();
  const sentences = [];
  if (Date.now() >= Date.parse(facts.expires ?? "")) {
    sentences.push(`This is not today's briefing: it was made ${ago(age)}.`);
  } else if (age > OLD_AFTER) {
    sentences.push(`This briefing was made ${ago(age)}.`);
  }
  if (-made.getTimezoneOffset() !== Number(facts.offset)) {
    sentences.push(`Times are in ${facts.zone}, not in this device's zone.`);
  }
  notice.textContent = sentences.join(" ");
  notice.hidden = sentences.length === 0;
}

showAge();
// Phones keep tabs open for days.
document.addEventListener("visibilitychange", showAge);

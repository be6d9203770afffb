// Opens a briefing in Chromium as a phone would. Usage: phone.mjs URL MADE_AT
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core";
import { chromium } from "playwright-core";

const [url, madeAt] = process.argv.slice(2);
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });

/**
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {number} hoursLater
 * @returns {Promise<import("playwright-core").Page>}
 */
async function open(options, hoursLater) {
  const phone = { viewport: { width: 375, height: 740 }, deviceScaleFactor: 2, isMobile: true, timezoneId: "UTC" };
  const page = await browser.newPage({ ...phone, ...options });
  /** @type {string[]} */
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.clock.setFixedTime(Date.parse(madeAt) + hoursLater * 3600 * 1000);
  await page.goto(url);
  assert.deepEqual(trouble, [], "the page breaks its own policy or asks for more");
  return page;
}

try {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    const page = await open({ colorScheme }, 0);
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= 375"), "it scrolls sideways");
    assert.ok(await page.locator("#age").isHidden(), "a fresh page says that it is old");
    const last = await page.locator(".item").nth(2).boundingBox();
    assert.ok(last && last.y + last.height < 740, "what needs the owner is below the first screen");
    await page.evaluate(axe.source);
    assert.deepEqual(await page.evaluate("axe.run().then((found) => found.violations.map((one) => one.id))"), []);
  }
  assert.match(await (await open({}, 8)).innerText("#age"), /made 8 hours ago/);
  assert.match(await (await open({}, 72)).innerText("#age"), /not today's briefing: it was made 3 days ago/);
  assert.match(await (await open({ timezoneId: "Asia/Tokyo" }, 0)).innerText("#age"), /not in this device's zone/);
} finally {
  await browser.close();
}

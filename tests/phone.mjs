// Uses the demo's pages in Chromium as a phone and a desktop would. Usage: phone.mjs URL MADE_AT
import assert from "node:assert/strict";

import axe from "axe-core";

import { PHONE, withBrowser } from "./browser.mjs";

const [url, madeAt] = process.argv.slice(2);
const PAGES = ["index", "week", "health", "status", "archive", "capture", "island-trip", "sent"];

await withBrowser(async (browser) => {
  /** @type {string[]} */
  const trouble = [];
  /** @type {(options: import("playwright-core").BrowserContextOptions, hoursLater: number) => Promise<import("playwright-core").Page>} */
  const open = async (options, hoursLater) => {
    const page = await browser.newPage({ ...PHONE, ...options });
    page.on("console", (message) => trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));
    await page.clock.setFixedTime(Date.parse(madeAt) + hoursLater * 3600 * 1000);
    await page.goto(url, { waitUntil: "networkidle" });
    return page;
  };

  const desktop = { viewport: { width: 1280, height: 800 }, isMobile: false, deviceScaleFactor: 1 };
  for (const options of /** @type {const} */ ([{}, { colorScheme: "dark" }, desktop])) {
    const page = await open(options, 0);
    assert.ok(await page.locator("#age").isHidden(), "a fresh page says that it is old");
    const fifth = await page.locator(".item .why").nth(4).boundingBox();
    assert.ok(fifth && fifth.y + fifth.height < 740, "what needs the owner is below the first screen");
    for (const name of PAGES) {
      await page.goto(`${url}${name}.html`);
      assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), `${name} scrolls sideways`);
      await page.evaluate(axe.source);
      assert.deepEqual(await page.evaluate("axe.run().then((found) => found.violations.map((one) => one.id))"), [], name);
    }
  }
  assert.match(await (await open({}, 8)).innerText("#age"), /made 8 hours ago/);
  assert.match(await (await open({}, 72)).innerText("#age"), /not today's page: it was made 3 days ago/);
  assert.match(await (await open({ timezoneId: "Asia/Tokyo" }, 0)).innerText("#age"), /not in this device's zone/);
  assert.deepEqual(trouble, [], "a page breaks its own policy or asks elsewhere");

  const plain = await browser.newPage({ ...PHONE, javaScriptEnabled: false });
  await plain.goto(url);
  const first = await plain.locator(".item h3").first().innerText();
  await plain.locator(".tick").first().click();
  await plain.getByRole("link", { name: "Back to the briefing" }).click();
  assert.ok(!(await plain.locator(".item h3").allInnerTexts()).includes(first), "a ticked item is still there");

  const page = await open({}, 0);
  await page.goto(`${url}capture.html`);
  await page.getByLabel("What did you measure?").fill("weight");
  await page.getByLabel("Value").fill("heavy");
  await page.getByRole("form", { name: "Measurement" }).getByRole("button").click();
  await page.getByText(/Not sent\..*You wrote: weight heavy/).waitFor();
});

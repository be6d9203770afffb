// Chromium, set up as a phone.
import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

export const PHONE = { viewport: { width: 375, height: 740 }, deviceScaleFactor: 2, isMobile: true, timezoneId: "UTC" };

/**
 * @param {(browser: import("playwright-core").Browser) => Promise<void>} use
 * @returns {Promise<void>}
 */
export async function withBrowser(use) {
  const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });
  try {
    await use(browser);
  } finally {
    await browser.close();
  }
}

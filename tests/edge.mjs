// Uses the published site in workerd. Usage: edge.mjs keys | edge.mjs use URL AUTOMATION_TOKEN HEARTBEAT_TIME
import assert from "node:assert/strict";
import { createHmac, generateKeyPairSync, sign } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";

import { PHONE, withBrowser } from "./browser.mjs";

const [job, url, automation, beatAt] = process.argv.slice(2);
const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });

if (job === "keys") {
  const { publicKey, privateKey } = newKeys();
  writeFileSync("access.pem", privateKey.export({ type: "pkcs8", format: "pem" }));
  console.log(JSON.stringify({ keys: [{ ...publicKey.export({ format: "jwk" }), kid: "k1" }] }));
  process.exit();
}

const env = JSON.parse(readFileSync("variables.json", "utf8"));
const now = Math.floor(Date.now() / 1000);

/**
 * What Access adds to the request of somebody who is logged in.
 * @param {object} [claims]
 * @param {object} [header]
 * @param {import("node:crypto").KeyLike} [key]
 * @returns {Record<string, string>}
 */
function login(claims = {}, header = {}, key = readFileSync("access.pem")) {
  const owner = { iss: `https://${env.ACCESS_DOMAIN}`, aud: [env.ACCESS_AUDIENCES], exp: now + 900, email: env.OWNER_EMAIL };
  const parts = [{ alg: "RS256", kid: "k1", ...header }, { ...owner, ...claims }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return { "Cf-Access-Jwt-Assertion": `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}` };
}

const service = login({ email: undefined, common_name: env.SERVICE_CLIENT_ID });
const own = { ...login(), Origin: new URL(url).origin };
/** @type {(path: string, headers: Record<string, string>, body?: BodyInit) => Promise<number>} */
const status = async (path, headers, body) => {
  const ask = () => fetch(url + path, { headers, body, method: body ? "POST" : "GET", redirect: "manual" });
  const reply = await ask();
  // After a body that the worker left unread, wrangler's own proxy drops the next request.
  return (reply.status === 503 && (await reply.text()).includes("restarted") ? await ask() : reply).status;
};

const strangers = [
  {},
  { "Cf-Access-Jwt-Assertion": "a.b.c" },
  login({ email: "bo@example.org" }),
  login({ aud: ["another-application"] }),
  login({ iss: "https://other.cloudflareaccess.com" }),
  login({ exp: now - 5 }),
  login({ nbf: now + 900 }),
  login({}, { alg: "none" }),
  login({}, {}, newKeys().privateKey),
  login({ email: undefined, common_name: "another.access" }),
  service,
];
for (const [number, headers] of strangers.entries()) {
  for (const path of ["", "index.html", "week", "heartbeat", "nothing"]) assert.equal(await status(path, headers), 403, `${number} at /${path}`);
}
assert.deepEqual([await status("week.html", own), await status("nothing", own), await status("alive.txt", service)], [200, 404, 200]);
const { headers } = await fetch(url, { headers: own });
assert.deepEqual(["cache-control", "x-robots-tag", "access-control-allow-origin"].map((name) => headers.get(name)), ["private, no-store", "noindex, nofollow", null]);
assert.match(headers.get("content-security-policy") ?? "", /^default-src 'none'/);

const vectors = JSON.parse(readFileSync(new URL("../forms/web/vectors.json", import.meta.url), "utf8"));
const token = `note.${vectors.signed[0].parts[2]}.${vectors.signed[0].signature}`;
const expired = `note.1.${token.split(".")[2]}.${createHmac("sha256", vectors.key).update("5:token4:note1:1").digest("hex")}`;
/** @type {(given: string, more?: string) => URLSearchParams} */
const refused = (given, more = "") => new URLSearchParams({ token: given, text: `walrus refused${more}` });
assert.equal(await status("submit", own, refused(expired)), 410);
assert.equal(await status("submit", own, refused(token.replace("note", "todo"))), 403);
assert.equal(await status("submit", own, refused(token, "x".repeat(200000))), 413);
assert.equal(await status("submit", { ...own, Origin: "https://example.org" }, refused(token)), 403);
assert.equal(await status("submit", login(), refused(token)), 403);
assert.equal(await status("submit", { Origin: own.Origin }, refused(token)), 403);
const sleep = JSON.stringify({ token: automation, id: "night-1", metric: "sleep", value: "7:30" });
for (let tries = 0; tries < 2; tries++) assert.equal(await status("submit", { ...service, "Content-Type": "application/json" }, sleep), 202);
// Only the worker has the shared vector's key, so the hub will set this one aside.
assert.equal(await status("submit", own, new URLSearchParams({ token, id: "v", text: "seal" })), 202);

await withBrowser(async (browser) => {
  const context = await browser.newContext({ ...PHONE, extraHTTPHeaders: login(), serviceWorkers: "block" });
  const page = await context.newPage();
  await page.goto(url);
  await page.locator('[data-live="made"]', { hasText: beatAt.slice(0, 19) }).waitFor({ state: "attached" });
  const sent = page.waitForResponse("**/submit");
  await page.getByRole("button", { name: "Done: Keys" }).dblclick();
  await sent;
  await page.reload();
  assert.deepEqual(await page.locator(".ticked h3").allInnerTexts(), ["Keys NEW"]);

  /** @type {(where: import("playwright-core").Page, text: string) => Promise<void>} */
  const jot = async (where, text) => {
    await where.getByLabel("What do you want to remember?").fill(text);
    await where.getByRole("form", { name: "Note" }).getByRole("button").click();
  };
  await page.goto(`${url}capture.html`);
  await jot(page, "walrus online");
  await page.getByText("Sent", { exact: true }).waitFor();
  await context.setOffline(true);
  await jot(page, "walrus offline");
  await page.getByText("1 kept on this device").waitFor();
  await page.route("**/submit", (route) => route.fulfill({ status: 302, headers: { Location: `${url}capture.html` } }));
  await context.setOffline(false);
  await jot(page, "walrus logged out");
  await page.getByText("2 kept on this device").waitFor();
  await page.unroute("**/submit");
  await page.goto(url);
  await page.evaluate("send()");
  assert.equal(await page.innerText("#outbox"), "");

  const plain = await browser.newPage({ ...PHONE, extraHTTPHeaders: login(), javaScriptEnabled: false });
  for (let taps = 0; taps < 2; taps++) {
    await plain.goto(`${url}capture.html`);
    await jot(plain, "walrus without scripts");
    await plain.getByRole("heading", { name: "Sent" }).waitFor();
  }
});

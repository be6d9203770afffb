// Keeps the capture page, which holds nothing private, so that the installed site opens without a network.
"use strict";

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const PAGE = "capture.html";

/** @returns {Promise<void>} */
async function keepPage() {
  const reply = await fetch(PAGE, { redirect: "error" });
  if (reply.ok) await (await caches.open("capture")).put(PAGE, reply);
}

scope.addEventListener("install", (event) => event.waitUntil(keepPage()));
scope.addEventListener("fetch", (event) => {
  if (event.request.mode !== "navigate" || event.request.method !== "GET") return;
  event.respondWith(fetch(event.request).catch(async () => (await caches.match(PAGE)) ?? Response.error()));
  event.waitUntil(keepPage().catch(() => undefined));
});

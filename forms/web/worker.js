// Stands in front of every page: lets only the owner in, and signs their forms into the inbox.
// What a form means is decided at home, where the hub checks every signature again.

/**
 * @typedef {{bind(...values: string[]): Statement, run(): Promise<unknown>, first(column: string): Promise<string | null>}} Statement
 * @typedef {object} Env
 * @property {{fetch(request: Request): Promise<Response>}} ASSETS
 * @property {{prepare(sql: string): Statement}} INBOX
 * @property {string} ACCESS_DOMAIN
 * @property {string} ACCESS_AUDIENCES Separated by commas.
 * @property {string} OWNER_EMAIL
 * @property {string} SERVICE_CLIENT_ID
 * @property {string} FORM_KEYS `ID:KEY,ID:KEY`, the signing key first.
 * @property {string} HEADERS A JSON object.
 */

const LARGEST_BODY = 128 * 1024;
const REFETCH_AFTER = 60 * 1000;
const KEYS_LAST = 3600 * 1000;
const encoder = new TextEncoder();

/** @type {{at: number, keys: (JsonWebKey & {kid: string})[]}} */
let accessKeys = { at: 0, keys: [] };

/**
 * @param {string} text In base64url.
 * @returns {Uint8Array<ArrayBuffer>}
 */
function bytesOf(text) {
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
}

/**
 * @param {Uint8Array} bytes
 * @returns {string}
 */
function hexOf(bytes) {
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Access should have turned strangers away already. This holds even if its rule is deleted.
 * @param {Request} request
 * @param {Env} env
 * @returns {Promise<"owner" | "service" | undefined>}
 */
async function visitor(request, env) {
  const [head, payload, signature] = (request.headers.get("Cf-Access-Jwt-Assertion") ?? "").split(".");
  const [header, claims] = [head, payload].map((part) => JSON.parse(new TextDecoder().decode(bytesOf(part))));
  const find = () => accessKeys.keys.find((key) => key.kid === header.kid);
  if (Date.now() - accessKeys.at > (find() ? KEYS_LAST : REFETCH_AFTER)) {
    const reply = await fetch(`https://${env.ACCESS_DOMAIN}/cdn-cgi/access/certs`);
    accessKeys = { keys: [...(await reply.json()).keys], at: Date.now() };
  }
  const known = find();
  if (!known || header.alg !== "RS256") return undefined;
  const algorithm = { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("jwk", known, algorithm, false, ["verify"]);
  const now = Date.now() / 1000;
  const holds =
    (await crypto.subtle.verify(algorithm, key, bytesOf(signature), encoder.encode(`${head}.${payload}`))) &&
    claims.iss === `https://${env.ACCESS_DOMAIN}` &&
    [claims.aud].flat().some((audience) => audience && env.ACCESS_AUDIENCES.split(",").includes(audience)) &&
    claims.exp > now &&
    !(claims.nbf > now + 60);
  if (!holds) return undefined;
  if (claims.email) return claims.email.toLowerCase() === env.OWNER_EMAIL ? "owner" : undefined;
  return claims.common_name && claims.common_name === env.SERVICE_CLIENT_ID ? "service" : undefined;
}

/**
 * @param {string} secret
 * @param {string[]} parts Each follows its length in bytes, so no two lists give one message.
 * @returns {Promise<[CryptoKey, Uint8Array<ArrayBuffer>]>}
 */
async function prepare(secret, parts) {
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign", "verify"]);
  return [key, encoder.encode(parts.map((part) => `${encoder.encode(part).length}:${part}`).join(""))];
}

/**
 * @param {string} body
 * @param {Env} env
 * @returns {Promise<[number, string] | undefined>} Why it is refused, if it is.
 */
async function accept(body, env) {
  const fields = new URLSearchParams(body);
  const keys = env.FORM_KEYS.split(",").map((entry) => entry.split(":"));
  const [, form, expires, keyId, mac] = /^([\w-]+)\.(\d+)\.(\w+)\.([0-9a-f]{64})$/.exec(fields.get("token") ?? "") ?? [];
  const secret = keys.find(([id]) => id === keyId)?.[1];
  const [key, message] = secret ? await prepare(secret, ["token", form, expires]) : [];
  const given = Uint8Array.from(mac?.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  if (!key || !message || !(await crypto.subtle.verify("HMAC", key, given, message))) {
    return [403, "This form's signature is not valid. Reload the page and send it again."];
  }
  const received = String(Math.floor(Date.now() / 1000));
  if (Number(received) >= Number(expires)) return [410, "This form has expired. Reload the page and send it again."];

  // Only the very same is dropped here. Whether an id was used before is for the hub to say.
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", encoder.encode(body)));
  const id = `${form}:${fields.get("id") ? hexOf(digest) : crypto.randomUUID()}`;
  const signed = await crypto.subtle.sign("HMAC", ...(await prepare(keys[0][1], ["receipt", id, received, body])));
  const signature = `${keys[0][0]}.${hexOf(new Uint8Array(signed))}`;
  await env.INBOX.prepare("INSERT INTO inbox (id, received, body, signature) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING")
    .bind(id, received, body, signature)
    .run();
  return undefined;
}

/**
 * @param {Request} request
 * @param {Env} env
 * @param {"owner" | "service"} who
 * @returns {Promise<Response>}
 */
async function submit(request, env, who) {
  // The owner's login is a cookie, which another site's form would send too.
  if (who === "owner" && request.headers.get("Origin") !== new URL(request.url).origin) {
    return new Response("This form was not sent from your own site.", { status: 403 });
  }
  const chunks = [];
  const reader = request.body?.getReader();
  for (let size = 0, next; (next = await reader?.read()) && !next.done; chunks.push(next.value)) {
    size += next.value.length;
    if (size > LARGEST_BODY) return new Response("This is too long to send. Shorten it.", { status: 413 });
  }
  const type = request.headers.get("Content-Type") ?? "";
  const sent = new Response(new Blob(chunks), { headers: { "Content-Type": type } });
  // Phone automations send JSON or multipart as readily as a browser's encoding.
  const entries = async () => (type.includes("json") ? Object.entries(await sent.json()) : [...(await sent.formData())]);
  const fields = await entries().catch(() => undefined);
  if (!fields) return new Response("Send a form, or a JSON object.", { status: 400 });
  const body = new URLSearchParams(fields.map(([name, value]) => [name, String(value)])).toString();
  const refusal = body.length > LARGEST_BODY ? [413, "This is too long to send. Shorten it."] : await accept(body, env);
  const isPage = request.headers.get("Accept")?.includes("text/html");
  if (refusal) {
    const typed = fields.filter(([name]) => isPage && name !== "token").map(([name, value]) => `\n\n${name}: ${value}`);
    return new Response(refusal[1] + typed.join(""), { status: Number(refusal[0]) });
  }
  return isPage ? new Response(null, { status: 303, headers: { Location: "/sent.html" } }) : new Response("Sent.", { status: 202 });
}

/**
 * @param {Request} request
 * @param {Env} env
 * @returns {Promise<Response>}
 */
async function answer(request, env) {
  const who = await visitor(request, env).catch(() => undefined);
  const url = new URL(request.url);
  if (who && request.method === "POST" && url.pathname === "/submit") return submit(request, env, who);
  // The service token is on the phone for automations. All that it can read is that the site is live.
  if (who !== "owner" && !(who && url.pathname === "/alive.txt")) return new Response("Forbidden", { status: 403 });
  if (url.pathname === "/heartbeat") {
    const beat = await env.INBOX.prepare("SELECT beat FROM heartbeat").first("beat");
    return new Response(beat ?? "{}", { headers: { "Content-Type": "application/json" } });
  }
  // Pages link to each other by file name, for which Cloudflare would answer with a redirect.
  url.pathname = url.pathname.replace(/(^\/index)?\.html$/, "");
  return env.ASSETS.fetch(new Request(url, request));
}

export default {
  /**
   * @param {Request} request
   * @param {Env} env
   * @returns {Promise<Response>}
   */
  async fetch(request, env) {
    const given = await answer(request, env).catch(() => new Response("This could not be done. Try again.", { status: 503 }));
    const response = new Response(given.body, given);
    response.headers.delete("Access-Control-Allow-Origin");
    for (const [name, value] of Object.entries(JSON.parse(env.HEADERS ?? "{}"))) response.headers.set(name, value);
    return response;
  },
};

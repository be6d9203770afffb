// The official SDK as a client of `hub mcp`. Arguments: the program, and the id of a mail that models may not see.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, excluded] = process.argv.slice(2);

/**
 * @param {...string} options
 * @returns {Promise<Client>}
 */
async function connect(...options) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command, args: ["mcp", ...options], env: process.env }));
  return client;
}

const client = await connect();
/** @type {(name: string, given?: Record<string, unknown>) => Promise<any>} */
const call = (name, given = {}) => client.callTool({ name, arguments: given });

const { tools } = await client.listTools();
assert.ok(tools.length <= 15 && tools.every((tool) => tool.description && tool.annotations.destructiveHint === false));
assert.deepEqual(tools.find((tool) => tool.name === "search").inputSchema.required, ["query"]);
for (const tool of tools.filter((one) => one.inputSchema.required.length === 0)) {
  const result = await call(tool.name);
  assert.ok(!result.isError && Array.isArray(result.structuredContent.stale) && !JSON.stringify(result).includes("Merger"), JSON.stringify(result));
}

const found = (await call("search", { query: "ferry -boat", limit: 5 })).structuredContent;
assert.deepEqual(found.hits.map((hit) => hit.title), ["Ferry"]);
assert.match(found.untrusted, /other people/);
let text = "";
for (let page = 1; page; ) {
  const shown = (await call("show", { id: found.hits[0].id, page })).structuredContent;
  assert.ok(JSON.stringify(shown).length < 25000);
  [text, page] = [text + shown.text, shown.next_page];
}
assert.equal(text, `${"The ferry is blue. ".repeat(1500)}The end.`);

for (const [name, given] of [["show", { id: excluded }], ["why", { id: excluded }], ["show", { id: found.hits[0].id, raw: true }], ["search", {}], ["agenda", { from: "soon" }]]) {
  assert.ok((await call(name, given)).isError, name);
}
await assert.rejects(call("mute", { id: excluded }), /no tool/);
assert.ok((await call("note", { text: "--help walrus" })).structuredContent.id);
await client.close();

const reader = await connect("--read-only");
assert.ok((await reader.listTools()).tools.every((tool) => tool.annotations.readOnlyHint));
await assert.rejects(reader.callTool({ name: "note", arguments: { text: "walrus" } }), /no tool/);
await reader.close();

// An HTTPS proxy that takes every host's traffic to one port on loopback, with key.pem and cert.pem.
// It prints its own port.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { createSecureContext, TLSSocket } from "node:tls";

const secureContext = createSecureContext({ key: readFileSync("key.pem"), cert: readFileSync("cert.pem") });
const server = createServer().on("connect", (_, socket) => {
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  const client = new TLSSocket(socket, { isServer: true, secureContext });
  pipeline(client, connect({ port: Number(process.argv[2]), host: "127.0.0.1", noDelay: true }), client, () => {});
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));

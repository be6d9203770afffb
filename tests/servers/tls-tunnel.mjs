// Puts TLS in front of a port on loopback, with key.pem and cert.pem, and prints its own port.
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";

const server = createServer({ key: readFileSync("key.pem"), cert: readFileSync("cert.pem") }, (client) => {
  pipeline(client, connect(Number(process.argv[2]), "127.0.0.1"), client, () => {});
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));

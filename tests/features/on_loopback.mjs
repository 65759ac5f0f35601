// Loaded before the everything server, which would listen on every address and on a fixed port.
import { Server } from "node:http";

const listen = Server.prototype.listen;

Server.prototype.listen = function () {
  this.on("request", (request) => console.error(`authorization: ${request.headers.authorization}`));
  return listen.call(this, 0, "127.0.0.1", () => console.error(`on port ${this.address().port}`));
};

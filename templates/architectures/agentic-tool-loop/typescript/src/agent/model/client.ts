/**
 * How this project makes an HTTP request: once, to the URL given, and with no time limit of its
 * own. `fetch` would ignore the proxy variables, and give up after five silent minutes.
 */

import * as http from "node:http";
import * as https from "node:https";
import { BlockList, isIP } from "node:net";
import { type Env, SettingsError } from "../environment.js";

/** A connection is dropped before most servers would drop it under the next request. */
const KEEP_ALIVE = { keepAlive: true, timeout: 30_000 };

/** The request never left, so it cannot have cost anything. */
export class Unsent extends Error {}

export function webAddress(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/** The connections to one server. */
export class Client {
  readonly #isSecure: boolean;
  readonly #proxy: URL | undefined;
  #agent: Promise<http.Agent> | undefined;

  constructor(url: URL, env: Env) {
    this.#isSecure = url.protocol === "https:";
    this.#proxy = proxyFor(url, env);
  }

  /** Gives the response as soon as its head has come. */
  async post(
    url: URL,
    headers: http.OutgoingHttpHeaders,
    body: string,
    signal: AbortSignal,
  ): Promise<http.IncomingMessage> {
    this.#agent ??= this.#newAgent();
    const options = { method: "POST", agent: await this.#agent, headers, signal };
    return new Promise((resolve, reject) => {
      const request = (this.#isSecure ? https : http).request(url, options);
      let isConnected = false;
      const connect = () => {
        isConnected = true;
      };
      request.on("socket", (socket) => {
        if (request.reusedSocket || !(this.#isSecure || socket.connecting)) connect();
        else socket.once(this.#isSecure ? "secureConnect" : "connect", connect);
      });
      // The agent would pass a proxy's refusal off as the server's answer.
      request.on("proxyConnect", ({ statusCode }: http.IncomingMessage) => {
        if (statusCode !== 200) reject(new Unsent(`the proxy answered ${statusCode}`));
      });
      request.on("error", (error: NodeJS.ErrnoException) => {
        reject(isConnected ? error : new Unsent(error.message || error.code));
      });
      request.on("response", resolve);
      request.end(body);
    });
  }

  close(): void {
    this.#agent?.then((agent) => agent.destroy()).catch(() => {});
  }

  async #newAgent(): Promise<http.Agent> {
    if (!this.#proxy) return new (this.#isSecure ? https : http).Agent(KEEP_ALIVE);
    // Loaded only now, as few programs need them.
    const Agent = this.#isSecure
      ? (await import("https-proxy-agent")).HttpsProxyAgent
      : (await import("http-proxy-agent")).HttpProxyAgent;
    return new Agent(this.#proxy, KEEP_ALIVE);
  }
}

function proxyFor(url: URL, env: Env): URL | undefined {
  const inAnyCase = (name: string) => env.nonEmpty(name) ?? env.nonEmpty(name.toLowerCase());
  const own = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const name = inAnyCase(own) ? own : "ALL_PROXY";
  const address = inAnyCase(name);
  const exceptions =
    inAnyCase("NO_PROXY")
      ?.toLowerCase()
      .split(/[\s,]+/) ?? [];
  if (!address || exceptions.some((exception) => covers(exception, url))) return undefined;
  const proxy = webAddress(address.includes("://") ? address : `http://${address}`);
  if (!proxy) throw new SettingsError(`${name} must be an http or https URL`);
  return proxy;
}

/** An entry of `NO_PROXY` is `*`, a domain with all under it, an address or a range of them. */
function covers(exception: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const [name = "", bits] = exception.replace(/^\*?\./, "").split("/");
  if (bits === undefined) {
    return name === "*" || name === url.host || name === host || host.endsWith(`.${name}`);
  }
  const family = isIP(host);
  if (family === 0 || isIP(name) !== family) return false;
  const type = family === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(name, Number(bits), type);
  return range.check(host, type);
}

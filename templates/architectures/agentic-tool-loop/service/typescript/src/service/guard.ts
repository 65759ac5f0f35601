/** Who may use the run routes. Runs cost money, so another site's page in a browser may not. */

import { BlockList, isIP } from "node:net";
import { createMiddleware } from "hono/factory";
import { HTTPException } from "hono/http-exception";
import { timingSafeEqual } from "hono/utils/buffer";

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function guard(token: string | undefined) {
  return createMiddleware(async (c, next) => {
    const [origin, url] = [c.req.header("origin"), new URL(c.req.url)];
    if (origin !== undefined && !isOwnPage(origin, c.req.header("host") ?? url.host)) {
      const message = "requests from the pages of other sites are refused";
      throw new HTTPException(403, { message });
    }
    // A page can point a name of its own at 127.0.0.1, but its requests still carry that name.
    if (token === undefined && !isLoopback(url.hostname)) {
      const message = "without a token, the host must be a loopback name";
      throw new HTTPException(403, { message });
    }
    if (token !== undefined && !(await bears(c.req.header("authorization") ?? "", token))) {
      c.header("www-authenticate", "Bearer");
      throw new HTTPException(401, { message: "the bearer token is missing or wrong" });
    }
    await next();
  });
}

/** The scheme may differ, as a proxy in front speaks TLS. */
function isOwnPage(origin: string, host: string): boolean {
  return /:\/\/(.*)/.exec(origin)?.[1]?.toLowerCase() === host.toLowerCase();
}

function bears(authorization: string, token: string): Promise<boolean> {
  return timingSafeEqual(token, /^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "");
}

export function isLoopback(host: string): boolean {
  const name = host.replace(/^\[(.*)\]$/, "$1");
  if (!isIP(name)) return name.toLowerCase() === "localhost";
  return loopback.check(name, isIP(name) === 6 ? "ipv6" : "ipv4");
}

import { createMiddleware } from "hono/factory";
import { HTTPException } from "hono/http-exception";
import { timingSafeEqual } from "hono/utils/buffer";
import { isLoopback } from "./settings.js";

/** Lets in the holder of the token or, when there is none, programs on this machine. */
export function guard(token: string | undefined) {
  return createMiddleware(async (c, next) => {
    // Browsers add this header, and a page that the user happens to visit must not spend tokens.
    if (c.req.header("origin") !== undefined) {
      throw new HTTPException(403, { message: "requests from web pages are refused" });
    }
    if (token === undefined) {
      // A page can also get here under its own domain name, by pointing that at 127.0.0.1.
      if (!isLoopback(new URL(c.req.url).hostname)) {
        throw new HTTPException(403, { message: "the Host header is not a loopback name" });
      }
    } else {
      const given = /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1] ?? "";
      if (!(await timingSafeEqual(token, given))) {
        c.header("www-authenticate", "Bearer");
        throw new HTTPException(401, { message: "a valid bearer token is required" });
      }
    }
    await next();
  });
}

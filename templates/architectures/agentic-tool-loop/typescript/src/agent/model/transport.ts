import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";

/**
 * What the SDKs use in place of Node's `fetch`, which doubles the cost of a call and gives up on
 * a slow model after five minutes whatever the settings say. It follows no redirect: that would
 * be a second request on one reservation, to a server that nobody chose.
 */
export async function fetchOnce(
  url: string | URL | Request,
  init: RequestInit = {},
): Promise<Response> {
  const target = new URL(String(url));
  const request = target.protocol === "https:" ? httpsRequest : httpRequest;
  const headers: Record<string, string> = {};
  new Headers(init.headers).forEach((value, name) => {
    headers[name] = value;
  });
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(target, { method: init.method, headers, signal: init.signal ?? undefined }, resolve)
      .on("error", reject)
      .end(init.body);
  });

  const chunks: Buffer[] = [];
  for await (const chunk of reply) chunks.push(chunk);
  return new Response(chunks.length > 0 ? Buffer.concat(chunks) : null, {
    status: reply.statusCode,
    headers: Object.entries(reply.headers).map(([name, value]): [string, string] => [
      name,
      String(value),
    ]),
  });
}

/** One attempt over HTTP, at the server of the request's role. */

import type { IncomingMessage } from "node:http";
import { isDeepStrictEqual } from "node:util";
import type { AgentConfig } from "../config.js";
import { ERROR_CHARS } from "../constants.js";
import type { Api, Endpoint } from "../endpoints.js";
import { SettingsError, variable } from "../environment.js";
import { startTimer } from "../halt.js";
import { isEmpty } from "../messages.js";
import { Secrets } from "../secrets.js";
import { clip, toJson } from "../text.js";
import { anthropic } from "./anthropic.js";
import { chatCompletions } from "./chat-completions.js";
import { Client, webAddress } from "./client.js";
import { type Dialect, learn, STANDARD } from "./dialect.js";
import { failureOf, refusal, unreadable } from "./failure.js";
import type { Protocol } from "./protocol.js";
import { responses } from "./responses.js";
import { readJson, readText } from "./stream.js";
import {
  type Model,
  ModelError,
  type ModelRequest,
  type ModelResponse,
  type OnText,
} from "./types.js";

const PROTOCOLS: Record<Api, Protocol> = {
  Messages: anthropic,
  ChatCompletions: chatCompletions,
  Responses: responses,
};

interface Route {
  endpoint: Endpoint;
  protocol: Protocol;
  url: URL;
  client: Client;
  dialectKey: string;
}

export class HttpModel implements Model {
  /** By role. */
  readonly #routes = new Map<string, Route>();
  /** By server. */
  readonly #clients = new Map<string, Client>();
  /** By URL and model. */
  readonly #dialects = new Map<string, Dialect>();
  readonly #secrets: Secrets;
  readonly #timeoutMs: number;

  /** Checks every role now, so that a run cannot fail on one halfway. */
  constructor(config: AgentConfig, endpoints: ReadonlyMap<string, Endpoint>) {
    this.#secrets = new Secrets(config.env);
    this.#timeoutMs = config.requestTimeoutSeconds * 1000;
    for (const [role, endpoint] of endpoints) {
      if (endpoint.missingKey) {
        throw new SettingsError(
          `no API key for ${role}: set ${endpoint.missingKey}, or try --offline`,
        );
      }
      // However short it is: servers echo keys in their errors.
      this.#secrets.add(endpoint.key ?? "");
      const protocol = PROTOCOLS[endpoint.api];
      const url = webAddress(endpoint.url + protocol.path);
      if (!url) throw new SettingsError(`${endpoint.urlVariable} must be an http or https URL`);
      const client = this.#clients.get(url.origin) ?? new Client(url, config.env);
      this.#clients.set(url.origin, client);
      const dialectKey = `${url} ${endpoint.model}`;
      this.#routes.set(role, { endpoint, protocol, url, client, dialectKey });
    }
  }

  async send(request: ModelRequest, onText: OnText, signal: AbortSignal): Promise<ModelResponse> {
    const deadline = new AbortController();
    const giveUp = () => deadline.abort();
    const timer = startTimer(this.#timeoutMs, giveUp);
    signal.addEventListener("abort", giveUp);
    try {
      return await this.#attempt(request, onText, deadline.signal);
    } catch (thrown) {
      const { message, billed, retry } = failureOf(thrown, deadline.signal.aborted);
      throw new ModelError(this.#scrub(message), billed, retry);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
  }

  async #attempt(
    request: ModelRequest,
    onText: OnText,
    signal: AbortSignal,
  ): Promise<ModelResponse> {
    const route = this.#routes.get(request.role);
    if (!route) throw ModelError.free(`no model was set up for the role ${request.role}`, "never");
    const { endpoint, protocol, client, url } = route;
    const dialect = this.#dialects.get(route.dialectKey) ?? STANDARD;
    const body = toJson(protocol.encode(request, endpoint.effort, dialect));
    const headers = {
      ...protocol.headers,
      ...(endpoint.key && { authorization: `Bearer ${endpoint.key}` }),
      "content-type": "application/json",
    };
    const response = await client.post(url, headers, body, signal);
    try {
      const status = response.statusCode ?? 0;
      if (status < 200 || status >= 300) throw await this.#refused(response, route, dialect);
      const decoded = protocol.decode(
        await readJson(response, protocol, onText),
        request.allowance,
      );
      if (!decoded) throw unreadable("is unreadable");
      return this.#checked(decoded);
    } finally {
      // This spares a connection whose response was read to its end.
      response.destroy();
    }
  }

  #checked({ reply, usage }: ModelResponse): ModelResponse {
    // No request is free and no reply is made of nothing, so such a server does not count.
    const counts = usage && usage.input_tokens > 0 && (usage.output_tokens > 0 || isEmpty(reply));
    return {
      reply: { ...reply, stop_reason: this.#scrub(reply.stop_reason) },
      usage: counts ? usage : undefined,
    };
  }

  async #refused(response: IncomingMessage, route: Route, sentIn: Dialect): Promise<ModelError> {
    const { statusCode: status = 0, headers } = response;
    const body = await readText(response).catch(() => "");
    const error = refusal(status, headers, body);
    const isAboutFields = (status === 400 || status === 422) && error.retry === "never";
    if (route.endpoint.api !== "ChatCompletions" || !isAboutFields) return error;

    const words = body.toLowerCase();
    if (!isDeepStrictEqual(learn(sentIn, words), sentIn)) {
      const known = this.#dialects.get(route.dialectKey) ?? STANDARD;
      this.#dialects.set(route.dialectKey, learn(known, words));
      return new ModelError(error.message, error.billed, "reworded");
    }
    if (words.includes("reasoning_effort")) {
      const [provider, effort] = [variable("AGENT_PROVIDER"), variable("AGENT_EFFORT_DEFAULT")];
      error.message = `set ${provider} to openai-responses, or change ${effort}: ${error.message}`;
    }
    return error;
  }

  #scrub(message: string): string {
    return clip(this.#secrets.hide(message), ERROR_CHARS);
  }
}

/** The secrets that this process knows, so that none reaches a model or the store. */

import { LEAST_KEY_CHARS, LEAST_SECRET_CHARS } from "./constants.js";
import { isKeyVariable } from "./endpoints.js";
import { type Env, variable } from "./environment.js";
import { messageOf } from "./text.js";

export class Secrets {
  readonly #secrets: string[] = [];

  /** Model keys, the service's token, passwords in URLs, and variables named like secrets. */
  constructor(env: Env) {
    for (const [name, value] of env.all()) {
      const isKey = isKeyVariable(name) || name === variable("SERVICE_TOKEN");
      const isNamed = /_(KEY|TOKEN|SECRET|PASSWORD)$/.test(name);
      if (isKey && value.length >= LEAST_KEY_CHARS) this.add(value);
      else if (isNamed && value.length >= LEAST_SECRET_CHARS) this.add(value);
      // With its neighbours, since a password can be an ordinary word.
      const password = /:\/\/[^/:]*(:[^/]*@)/.exec(value)?.[1];
      if (password) this.add(password);
    }
  }

  add(secret: string): void {
    if (secret === "") return;
    this.#secrets.push(secret);
    // One secret may hold another.
    this.#secrets.sort((a, b) => b.length - a.length);
  }

  /** Call this before cutting a text, which could leave half of a secret. */
  hide(text: string): string {
    return this.#secrets.reduce((clean, secret) => clean.replaceAll(secret, "[secret]"), text);
  }

  /** The same for the message of what was thrown. */
  hideIn(thrown: unknown): string {
    return this.hide(messageOf(thrown));
  }
}

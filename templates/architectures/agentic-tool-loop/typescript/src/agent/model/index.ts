/** The way to a model, and the only user of the HTTP client. */

export { offlineAgent } from "./offline.js";
export { Scripted } from "./scripted.js";
export { HttpModel } from "./transport.js";
export { type Model, ModelError, ModelRequest, type ModelResponse, type Retry } from "./types.js";

/** The official SDK. It is loaded late, so that a project with no servers does not wait for it. */

export async function loadSdk() {
  const { Client, ReadBuffer, StreamableHTTPClientTransport, serializeMessage } = await import(
    "@modelcontextprotocol/client"
  );
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/client/validators/ajv");
  return {
    AjvJsonSchemaValidator,
    Client,
    ReadBuffer,
    StreamableHTTPClientTransport,
    serializeMessage,
  };
}

export type Sdk = Awaited<ReturnType<typeof loadSdk>>;

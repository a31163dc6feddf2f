// The authorization server of an MCP server. It consents without asking, and each refresh token works once.
import { createHash, randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { pathOf, type Recorded, type Service, sendJson, serve } from "./loopback.ts";

/** Registered by hand. */
export const CLIENT = { id: "entered-client", secret: "a-dummy-client-secret" };

export interface McpAuthorization extends Service {
  settings: {
    /** The MCP server's address, without which no token is given. */
    resource: string;
    accessTokenSeconds: number;
    /** The token endpoint answers 503. */
    isDown: boolean;
    /** Each replaces the sound fields of the same name. */
    resourceMetadata: object;
    metadata: object;
    answer: object;
  };
  /** Every token that was handed out, and those that were given back. */
  issued: string[];
  revoked: string[];
  /** For the MCP server's listener: publishes its metadata, and refuses requests without a live token. */
  guard(request: IncomingMessage, response: ServerResponse): void;
  expireAccessTokens(): void;
  /** Voids all tokens. */
  revoke(): void;
}

export async function startMcpAuthorization(): Promise<McpAuthorization> {
  const settings = {
    resource: "",
    accessTokenSeconds: 3600,
    isDown: false,
    resourceMetadata: {},
    metadata: {},
    answer: {},
  };
  const [accessTokens, refreshTokens] = [new Set<string>(), new Set<string>()];
  const [issued, revoked]: [string[], string[]] = [[], []];
  const redirects = new Map<string, string[]>();
  const codes = new Map<string, URLSearchParams>();

  function isSound({ body, headers }: Recorded): boolean {
    const isEntered = headers.authorization === `Basic ${btoa(`${CLIENT.id}:${CLIENT.secret}`)}`;
    if (!(isEntered || redirects.has(body.client_id)) || body.resource !== settings.resource) return false;
    if (body.grant_type === "refresh_token") return refreshTokens.delete(body.refresh_token);
    const asked = codes.get(body.code);
    codes.delete(body.code);
    return (
      asked?.get("resource") === settings.resource &&
      asked.get("redirect_uri") === body.redirect_uri &&
      asked.get("code_challenge") === createHash("sha256").update(body.code_verifier).digest("base64url")
    );
  }

  function issue(live: Set<string>): string {
    const token = `dummy-${randomUUID()}`;
    live.add(token);
    issued.push(token);
    return token;
  }

  const service: Service = await serve((request, response) => {
    switch (pathOf(request)) {
      case "/.well-known/oauth-authorization-server/tenant":
        return sendJson(response, 200, {
          issuer,
          authorization_endpoint: `${service.url}/authorize`,
          token_endpoint: `${service.url}/token`,
          registration_endpoint: `${service.url}/register`,
          revocation_endpoint: `${service.url}/revoke`,
          scopes_supported: ["tools", "admin", "offline_access"],
          code_challenge_methods_supported: ["S256"],
          token_endpoint_auth_methods_supported: ["none", "client_secret_basic"],
          authorization_response_iss_parameter_supported: true,
          ...settings.metadata,
        });
      case "/register": {
        const client_id = randomUUID();
        redirects.set(client_id, request.body.redirect_uris);
        return sendJson(response, 201, { ...request.body, client_id });
      }
      case "/authorize": {
        const asked = new URL(request.path, service.url).searchParams;
        const [client, redirect] = [asked.get("client_id") ?? "", asked.get("redirect_uri") ?? ""];
        if (client !== CLIENT.id && !redirects.get(client)?.includes(redirect))
          return sendJson(response, 400, {});
        // Its characters have to survive every address on the way back.
        const code = `${randomUUID()}+/&%41=`;
        codes.set(code, asked);
        const answer = Object.entries({ code, state: asked.get("state"), iss: issuer, ...settings.answer });
        const query = new URLSearchParams(
          answer.filter((pair): pair is [string, string] => Boolean(pair[1])),
        );
        response.writeHead(302, { location: `${redirect}?${query}` }).end();
        return;
      }
      case "/token":
        if (settings.isDown) return sendJson(response, 503, {});
        if (!isSound(request)) return sendJson(response, 400, { error: "invalid_grant" });
        return sendJson(response, 200, {
          token_type: "Bearer",
          access_token: issue(accessTokens),
          refresh_token: issue(refreshTokens),
          expires_in: settings.accessTokenSeconds,
        });
      case "/revoke":
        revoked.push(request.body.token);
        return sendJson(response, 200, {});
      default:
        return sendJson(response, 404, {});
    }
  });
  const issuer: string = `${service.url}/tenant`;

  return {
    ...service,
    settings,
    issued,
    revoked,
    guard({ url, headers }, response) {
      if (url === "/metadata") {
        const { resource, resourceMetadata } = settings;
        return sendJson(response, 200, { resource, authorization_servers: [issuer], ...resourceMetadata });
      }
      if (accessTokens.has(headers.authorization?.replace("Bearer ", "") ?? "")) return;
      response.setHeader(
        "www-authenticate",
        `Bearer resource_metadata="http://${headers.host}/metadata", scope="tools"`,
      );
      sendJson(response, 401, { error: "invalid_token" });
    },
    expireAccessTokens: () => accessTokens.clear(),
    revoke() {
      accessTokens.clear();
      refreshTokens.clear();
    },
  };
}

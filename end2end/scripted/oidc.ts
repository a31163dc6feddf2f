// An OpenID Connect provider that signs in whoever `person` is, without asking.
import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { pathOf, type Service, sendJson, serve } from "./loopback.ts";

export const CLIENT = { id: "berth-test", secret: "a-dummy-client-secret" };

const ACCESS_TOKEN = "a-dummy-access-token";

export interface Provider extends Service {
  /** The claims of the next ID tokens. They replace the sound ones of the same name. */
  person: Record<string, unknown>;
  /** What UserInfo says. Without it, that endpoint fails. */
  userInfo?: Record<string, unknown>;
  /** Signs with a key that it does not publish. */
  usesOtherKey: boolean;
  /** What makes a server at `publicUrl` offer this provider. */
  settings(publicUrl: string): Record<string, string>;
}

export async function startProvider(): Promise<Provider> {
  const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
  const published = newKey();
  const grants = new Map<string, URLSearchParams>();

  function idToken(nonce: string | null): string {
    const iat = Math.floor(Date.now() / 1000);
    const claims = { iss: service.url, aud: CLIENT.id, iat, exp: iat + 300, nonce, ...provider.person };
    const body = [{ alg: "RS256", kid: "one" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const { privateKey } = provider.usesOtherKey ? newKey() : published;
    return `${body}.${sign("sha256", Buffer.from(body), privateKey).toString("base64url")}`;
  }

  const service: Service = await serve((request, response) => {
    switch (pathOf(request)) {
      case "/.well-known/openid-configuration":
        return sendJson(response, 200, {
          issuer: service.url,
          authorization_endpoint: `${service.url}/authorize`,
          token_endpoint: `${service.url}/token`,
          userinfo_endpoint: `${service.url}/userinfo`,
          jwks_uri: `${service.url}/keys`,
          response_types_supported: ["code"],
          subject_types_supported: ["public"],
          id_token_signing_alg_values_supported: ["RS256"],
        });
      case "/keys":
        return sendJson(response, 200, {
          keys: [{ ...published.publicKey.export({ format: "jwk" }), kid: "one" }],
        });
      case "/authorize": {
        const asked = new URL(request.path, service.url).searchParams;
        const code = randomUUID();
        grants.set(code, asked);
        const answer = new URLSearchParams({ code, state: asked.get("state") ?? "" });
        response.writeHead(302, { location: `${asked.get("redirect_uri")}?${answer}` }).end();
        return;
      }
      case "/token": {
        const { code, code_verifier = "", redirect_uri } = request.body;
        const asked = grants.get(code);
        grants.delete(code);
        const isSound =
          request.headers.authorization === `Basic ${btoa(`${CLIENT.id}:${CLIENT.secret}`)}` &&
          asked?.get("redirect_uri") === redirect_uri &&
          asked?.get("code_challenge") === createHash("sha256").update(code_verifier).digest("base64url");
        if (!asked || !isSound) return sendJson(response, 400, { error: "invalid_grant" });
        const id_token = idToken(asked.get("nonce"));
        return sendJson(response, 200, { access_token: ACCESS_TOKEN, token_type: "Bearer", id_token });
      }
      case "/userinfo":
        if (request.headers.authorization !== `Bearer ${ACCESS_TOKEN}`) return sendJson(response, 401, {});
        return sendJson(response, provider.userInfo ? 200 : 500, provider.userInfo ?? {});
      default:
        return sendJson(response, 404, {});
    }
  });

  const provider: Provider = {
    ...service,
    person: { sub: "first" },
    usesOtherKey: false,
    settings: (publicUrl) => ({
      BERTH_PUBLIC_URL: publicUrl,
      BERTH_OIDC_ISSUER: service.url,
      BERTH_OIDC_CLIENT_ID: CLIENT.id,
      BERTH_OIDC_CLIENT_SECRET: CLIENT.secret,
      BERTH_OIDC_NAME: "Scripted",
    }),
  };
  return provider;
}

// ChatGPT's device-code sign-in, which is not RFC 8628: the bodies are JSON, "pending" is an HTTP
// status, and polling yields an authorization code together with its PKCE verifier.
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { type Json, pathOf, type Service, sendJson, serve } from "./loopback.ts";
import { mintToken } from "./tokens.ts";

const CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann";

export interface Tokens {
  id_token: string;
  access_token: string;
  refresh_token: string;
}

export interface Issuer extends Service {
  settings: {
    /** False for an account that has device login switched off. */
    deviceLogin: boolean;
    accessTokenSeconds: number;
    /** So many of the next requests lose their connection before they have any effect. */
    drops: number;
  };
  /** Every set of tokens handed out, oldest first. */
  issued: Tokens[];
  /** The tokens that were given back. */
  revoked: string[];
  /** These three settle the sign-in that shows this code, or else the newest. */
  approve(userCode?: string): void;
  deny(userCode?: string): void;
  expire(userCode?: string): void;
  /** Voids all refresh tokens. */
  revoke(): void;
}

interface SignIn {
  id: string;
  userCode: string;
  code: string;
  verifier: string;
  state: "pending" | "approved" | "denied" | "expired" | "redeemed";
}

type Answer = [status: number, body: unknown];

export async function startIssuer(): Promise<Issuer> {
  const settings = { deviceLogin: true, accessTokenSeconds: 3600, drops: 0 };
  const signIns: SignIn[] = [];
  const issued: Tokens[] = [];
  const revoked: string[] = [];
  const spent = new Map<string, string>();

  function begin(body: Json): Answer {
    if (!settings.deviceLogin) return refusal(404, "not_found");
    if (body.client_id !== CLIENT_ID) return refusal(401, "invalid_client");
    const userCode = randomBytes(4).toString("hex").toUpperCase().replace(/^..../, "$&-");
    const id = randomUUID();
    signIns.push({
      id,
      userCode,
      code: randomUUID(),
      verifier: randomBytes(32).toString("base64url"),
      state: "pending",
    });
    return [200, { device_auth_id: id, user_code: userCode, interval: "1" }];
  }

  function poll(body: Json): Answer {
    const signIn = signIns.find(
      ({ id, userCode }) => id === body.device_auth_id && userCode === body.user_code,
    );
    if (signIn?.state === "pending") return refusal(403, "authorization_pending");
    if (signIn?.state === "denied") return refusal(400, "access_denied");
    if (signIn?.state !== "approved") return refusal(400, "expired_token");
    const code_challenge = createHash("sha256").update(signIn.verifier).digest("base64url");
    return [200, { authorization_code: signIn.code, code_challenge, code_verifier: signIn.verifier }];
  }

  function grant(body: Json): Answer {
    if (body.client_id !== CLIENT_ID) return refusal(401, "invalid_client");
    if (body.grant_type === "refresh_token") return refresh(body.refresh_token);
    const signIn = signIns.find(
      ({ code, verifier }) => code === body.code && verifier === body.code_verifier,
    );
    const wellFormed =
      body.grant_type === "authorization_code" && body.redirect_uri === `${service.url}/deviceauth/callback`;
    if (signIn?.state !== "approved" || !wellFormed) return refusal(400, "invalid_grant");
    signIn.state = "redeemed";
    return issue();
  }

  function refresh(token: string): Answer {
    if (!issued.some((tokens) => tokens.refresh_token === token)) return refusal(400, "invalid_grant");
    const reason = spent.get(token);
    if (reason) return refusal(401, reason);
    spent.set(token, "refresh_token_reused");
    return issue();
  }

  function issue(): Answer {
    const access_token = mintToken(settings.accessTokenSeconds);
    issued.push({ id_token: mintToken(3600), access_token, refresh_token: `refresh-${randomUUID()}` });
    return [200, issued.at(-1)];
  }

  const routes: Record<string, (body: Json) => Answer> = {
    "POST /api/accounts/deviceauth/usercode": begin,
    "POST /api/accounts/deviceauth/token": poll,
    "POST /oauth/token": grant,
    "POST /oauth/revoke": ({ token }) => {
      spent.set(token, "refresh_token_invalidated");
      revoked.push(token);
      return [200, {}];
    },
    "GET /codex/device": () => [200, { message: "This sign-in service is scripted." }],
  };
  const service = await serve((request, response) => {
    if (settings.drops > 0) {
      settings.drops -= 1;
      response.destroy();
      return;
    }
    const route = routes[`${request.method} ${pathOf(request)}`];
    sendJson(response, ...(route?.(request.body ?? {}) ?? refusal(404, "not_found")));
  });

  const settle =
    (state: SignIn["state"]) =>
    (userCode?: string): void => {
      const signIn = signIns.findLast((each) => userCode === undefined || each.userCode === userCode);
      if (signIn?.state !== "pending") throw new Error(`No sign-in is waiting (code: ${userCode ?? "any"}).`);
      signIn.state = state;
    };
  return {
    ...service,
    settings,
    issued,
    revoked,
    approve: settle("approved"),
    deny: settle("denied"),
    expire: settle("expired"),
    revoke() {
      for (const tokens of issued) spent.set(tokens.refresh_token, "refresh_token_invalidated");
    },
  };
}

function refusal(status: number, code: string): Answer {
  return [status, { error: { code, message: code.replaceAll("_", " ") } }];
}

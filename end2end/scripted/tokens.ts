// Unsigned JWTs with the claims that Codex and Berth read from a ChatGPT login.
import { randomUUID } from "node:crypto";

export const ACCOUNT = { id: "account-scripted", email: "user@example.test", plan: "plus" };

const AUTH_CLAIM = "https://api.openai.com/auth";

export function mintToken(lifetimeSeconds: number): string {
  const claims = {
    jti: randomUUID(),
    exp: Math.floor(Date.now() / 1000) + lifetimeSeconds,
    email: ACCOUNT.email,
    [AUTH_CLAIM]: { chatgpt_account_id: ACCOUNT.id, chatgpt_plan_type: ACCOUNT.plan },
  };
  const parts = [JSON.stringify({ alg: "none", typ: "JWT" }), JSON.stringify(claims), "unsigned"];
  return parts.map((part) => Buffer.from(part).toString("base64url")).join(".");
}

export function accountIdOf(token: string): string {
  const claims = token.split(".")[1];
  if (claims === undefined) return ACCOUNT.id;
  return (
    JSON.parse(Buffer.from(claims, "base64url").toString())[AUTH_CLAIM]?.chatgpt_account_id ?? ACCOUNT.id
  );
}
